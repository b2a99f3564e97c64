"""Several seeds of one system as one result: their mean, with both kinds of luck in its interval.

The luck of the test items comes from the bootstrap. That of training is Student's t on the seeds'
scores, so two seeds leave a wide interval unless they all but agree.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np
from scipy.special import stdtrit

from musicbench.files import digest
from musicbench.registry import OUR_TASKS
from musicbench.results.evidence import Evidence
from musicbench.results.record import Result, Slice
from musicbench.results.store import SEED_FOLDER
from musicbench.scoring.bootstrap import SIGNIFICANCE, Estimate, Resampled

OVERLAPS = "no", "unknown", "yes"


class Seeds(Evidence):
    """Its scores are the seeds' means. Its predictions, as text, are the first seed's."""

    def __init__(self, seeds: Sequence[Evidence]) -> None:
        self.seeds, self.folder = seeds, seeds[0].folder
        self.result = _mean_result([each.result for each in seeds])
        self.by_seed = "by seed " + " ".join(f"{e.result.score.value:.3f}" for e in seeds)

    def text(self, column: str) -> list[str]:
        return self.seeds[0].text(column)

    @cached_property
    def item_scores(self) -> np.ndarray:
        return np.mean([each.item_scores for each in self.seeds], axis=0)

    def resampled(self, metric: str) -> Resampled:
        values, draws = zip(*(each.resampled(metric) for each in self.seeds), strict=True)
        count = len(draws[0])
        luck = stdtrit(len(values) - 1, (np.arange(count) + 0.5) / count) * _error(values)
        # Shuffled by its own scores: two systems' luck is independent, and a copy's is the same.
        np.random.default_rng(int(digest(sorted(values)), 16)).shuffle(luck)
        return Resampled(fmean(values), np.mean(draws, axis=0) + luck)

    def marks(self, metric: str) -> np.ndarray:
        marks = np.array([each.marks(metric) for each in self.seeds])
        agree = (marks == marks[0]).all(axis=0)
        return np.where(agree, marks[0], marks.sum(axis=0, dtype=np.uint32))

    def verify(self) -> None:
        for each in self.seeds:
            each.verify()

    def forget(self) -> None:
        for each in self.seeds:
            each.forget()


def join_seeds(results: Iterable[Evidence], across_names: bool = False) -> list[Evidence]:
    """Results that differ in nothing but their seed become one. A copy is no further seed."""
    systems: dict[str, list[dict[int, Evidence]]] = defaultdict(list)
    for each in results:
        record, request = each.result, request_of(each)
        seed = request.pop("seed", None)
        named = [] if across_names else [record.system, str(system_folder(each))]
        same = [named, record.fingerprint, record.audio_hash, request]
        alike = systems[digest(str(each.folder) if seed is None else same)]
        # Two different results of one seed are two systems, whatever their records say.
        if not alike or alike[0].setdefault(seed, each).result.metrics != record.metrics:
            alike.append({seed: each})
    ordered = ([s[seed] for seed in sorted(s)] for alike in systems.values() for s in alike)
    return [Seeds(seeds) if len(seeds) > 1 else seeds[0] for seeds in ordered]


def request_of(result: Evidence) -> dict[str, Any]:
    """What was asked for, and of what."""
    facts = result.result.provenance
    return facts.get("request", {}) | {"encoder or training data": facts.get("inputs_hash")}


def system_folder(result: Evidence) -> Path:
    folder = Path(result.place)
    is_further = SEED_FOLDER.fullmatch(folder.name) and folder.name != result.result.system
    return folder.parent if is_further else folder


def _mean_result(results: Sequence[Result]) -> Result:
    first = results[0]
    breakdowns = {
        facet: {
            name: Slice(
                items=part.items,
                metrics=_means(first, [r.breakdowns[facet][name].metrics for r in results]),
            )
            for name, part in slices.items()
        }
        for facet, slices in first.breakdowns.items()
    }
    caveats = dict.fromkeys(caveat for each in results for caveat in each.system_caveats)
    changes = {
        "metrics": _means(first, [each.metrics for each in results]),
        "by_class": {
            name: fmean(each.by_class[name] for each in results if name in each.by_class)
            for name in first.by_class
        },
        "breakdowns": breakdowns,
        "partial": any(each.partial for each in results),
        "overlap": max((each.overlap for each in results), key=OVERLAPS.index),
        "system_caveats": [*caveats, f"mean of {len(results)} seeds"],
    }
    return first.model_copy(update=changes)


def _means(record: Result, tables: Sequence[dict[str, Estimate]]) -> dict[str, Estimate]:
    shared = (name for name in tables[0] if all(name in table for table in tables))
    return {name: _mean([t[name] for t in tables], *bounds_of(record, name)) for name in shared}


def bounds_of(record: Result, metric: str) -> tuple[float, float]:
    """Our own metrics are fractions, or errors. A plug-in's may be anything."""
    if record.task not in OUR_TASKS:
        return -math.inf, math.inf
    return 0, math.inf if metric in record.lower_is_better else 1


def _mean(estimates: Sequence[Estimate], floor: float, ceiling: float) -> Estimate:
    """The two half-widths add in squares."""
    values = [each.value for each in estimates]
    mean, bounds = fmean(values), [(each.low, each.high) for each in estimates]
    if any(None in pair for pair in bounds):
        return Estimate(value=mean, low=None, high=None)
    ends = np.array(bounds, dtype=float)
    by_seed = stdtrit(len(values) - 1, 1 - SIGNIFICANCE / 2) * _error(values)
    below, above = np.hypot(ends.mean(axis=0) - mean, by_seed)
    return Estimate(value=mean, low=max(floor, mean - below), high=min(ceiling, mean + above))


def _error(values: Sequence[float]) -> float:
    return stdev(values) / math.sqrt(len(values))
