"""Two systems on the same test items: the paired difference, and where it comes from."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel

from musicbench.errors import InputError, some
from musicbench.results.collection import by_benchmark, require_same_protocol
from musicbench.results.evidence import Evidence
from musicbench.results.seeds import Seeds, bounds_of, join_seeds
from musicbench.scoring.bootstrap import SIGNIFICANCE, p_values

MOST_CHANGES = 10


class Difference(BaseModel, frozen=True):
    a: float
    b: float
    difference: float
    """B minus A. `low` and `high` bound its 95% interval."""
    low: float | None
    high: float | None
    p_value: float
    better: Literal["a", "b", "tie"]


class Change(BaseModel, frozen=True):
    name: str
    a: float
    b: float


class ClassChange(Change, frozen=True):
    items: int


class ItemChange(Change, frozen=True):
    reference: str
    prediction_a: str
    prediction_b: str


class Comparison(BaseModel, frozen=True):
    benchmark: str
    system_a: str
    system_b: str
    primary: str
    headline: list[str]
    items: int
    groups: int
    group_unit: str
    metrics: dict[str, Difference]
    item_metric: str
    items_better: int
    items_worse: int
    """Items on which B does better, and worse, than A."""
    changed_items: list[ItemChange]
    class_metric: str
    changed_classes: list[ClassChange]
    notes: list[str]


def compare_results(a: Sequence[Evidence], b: Sequence[Evidence]) -> list[Comparison]:
    sides = [_one_each(by_benchmark(join_seeds(side, across_names=True))) for side in (a, b)]
    shared = [name for name in sides[0] if name in sides[1]]
    if not shared:
        raise InputError(
            f"They share no benchmark: A has {some(sides[0])}, B has {some(sides[1])}."
        )
    return [_compare(sides[0][name], sides[1][name]) for name in shared]


def paired_difference(a: Evidence, b: Evidence, metric: str) -> Difference:
    gap = b.resampled(metric).minus(a.resampled(metric))
    differing = (a.marks(metric) != b.marks(metric)).sum(keepdims=True)
    interval, [p_value] = gap.estimate(), p_values(gap.draws[None], differing)
    floor, ceiling = bounds_of(a.result, metric)  # two seeds' t reaches far past what can be
    b_leads = gap.value * a.result.direction(metric) > 0
    return Difference(
        a=a.result.metrics[metric].value,
        b=b.result.metrics[metric].value,
        difference=gap.value,
        low=interval.low and max(interval.low, floor - ceiling),
        high=interval.high and min(interval.high, ceiling - floor),
        p_value=p_value,
        better="tie" if p_value >= SIGNIFICANCE or not gap.value else "b" if b_leads else "a",
    )


def notes_on(sides: Mapping[str, Evidence]) -> list[str]:
    """What a reader must know before taking a difference between these at face value."""
    results = {side: each.result for side, each in sides.items()}
    notes = [f"{side}: {', '.join(each.caveats)}" for side, each in results.items() if each.caveats]
    if sum(isinstance(each, Seeds) for each in sides.values()) == 1:
        notes.append("the luck of the side with one seed is not counted")
    if len({each.audio_hash for each in results.values()} - {None}) > 1:
        notes.append("they heard different copies of the audio")
    return notes


def _one_each(grouped: Mapping[str, Sequence[Evidence]]) -> dict[str, Evidence]:
    for name, results in grouped.items():
        if len(results) > 1:
            folders = some(str(each.folder) for each in results)
            raise InputError(f"One side has several results of {name}: {folders}. Name one system.")
    return {name: results[0] for name, results in grouped.items()}


def _compare(a: Evidence, b: Evidence) -> Comparison:
    require_same_protocol(a, [b])
    a.verify()
    b.verify()
    first, second = a.result, b.result
    metrics = [name for name in first.metrics if name in second.metrics]
    scores = a.item_scores, b.item_scores
    gains = (scores[1] - scores[0]).round(12)
    text = [a.text("id"), a.text("reference"), a.text("prediction"), b.text("prediction")]
    items = [
        ItemChange(
            name=text[0][i],
            a=scores[0][i],
            b=scores[1][i],
            reference=text[1][i],
            prediction_a=text[2][i],
            prediction_b=text[3][i],
        )
        for i in np.lexsort((gains, -abs(gains)))[:MOST_CHANGES]  # of equal changes, losses first
        if gains[i]
    ]
    classes = [
        ClassChange(
            name=name, a=value, b=second.by_class[name], items=first.class_sizes.get(name, 0)
        )
        for name, value in first.by_class.items()
        if not np.isclose(second.by_class.get(name, value), value)
    ]
    return Comparison(
        **first.model_dump(include={"benchmark", "primary", "items", "groups", "group_unit"}),
        system_a=first.system if first.system != second.system else str(a.folder),
        system_b=second.system if first.system != second.system else str(b.folder),
        headline=[
            name for name in dict.fromkeys([first.primary, *first.headline]) if name in metrics
        ],
        metrics={name: paired_difference(a, b, name) for name in metrics},
        item_metric=a.scorer.item_metric,
        items_better=int((gains > 0).sum()),
        items_worse=int((gains < 0).sum()),
        changed_items=items,
        class_metric=first.class_metric,
        changed_classes=sorted(classes, key=lambda each: -abs(each.b - each.a))[:MOST_CHANGES],
        notes=notes_on({"A": a, "B": b}),
    )
