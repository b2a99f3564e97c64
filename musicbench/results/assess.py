"""From predictions to the scored part of a result. Every kind of system leaves by this door."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

from musicbench.benchmark import Benchmark
from musicbench.errors import InputError
from musicbench.files import digest
from musicbench.results.evidence import OUTCOMES_FILE, group_marks, save_draws, save_outcomes
from musicbench.results.record import Baseline, Slice
from musicbench.scoring.bootstrap import Resampled, resample
from musicbench.scoring.scorer import Item, Outcomes, Scorer, Trivial


@dataclass(frozen=True)
class Exam:
    """A benchmark's test items, ready to score any system's predictions."""

    benchmark: str
    version: int
    primary: str
    scorer: Scorer
    items: Sequence[Item]
    training: Sequence[Item] = ()
    """What the trivial baseline is fitted to. Without any, it is fitted to the test items."""
    validation: Sequence[Item] = ()
    leaky: bool = False
    degradation: str | None = None

    @classmethod
    def of(
        cls,
        benchmark: Benchmark,
        scorer: Scorer,
        items: Sequence[Item],
        training: Sequence[Item],
        validation: Sequence[Item] = (),
    ) -> "Exam":
        protocol = benchmark.name, benchmark.version, benchmark.primary
        conditions = benchmark.leaks, benchmark.degradation
        return cls(*protocol, scorer, items, training, validation, *conditions)

    @property
    def references(self) -> dict[str, Any]:
        return {item.id: item.reference for item in self.items}

    @cached_property
    def fingerprint(self) -> str:
        protocol = self.benchmark, self.version, self.primary, self.scorer.conventions
        return digest(protocol, self.scorer.annotations_hash(self.items))

    @cached_property
    def trivial(self) -> Trivial:
        return self.scorer.trivial([item.reference for item in self.training or self.items])

    def assess(self, predictions: Mapping[str, Any], folder: Path | None) -> dict[str, Any]:
        """The fields of a `Result` that follow from the predictions. Evidence goes to `folder`."""
        scorer = self.scorer
        outcomes, metrics = self.judge(predictions)
        if self.primary not in metrics:
            raise InputError(
                f"These references leave {self.primary} undefined: they need to differ."
            )
        trivial = self.trivial
        guesses = {item.id: trivial.predict(scorer.length(item.reference)) for item in self.items}
        trivial_outcomes, trivial_metrics = self.judge(guesses)
        if folder:
            save_outcomes(folder / OUTCOMES_FILE, self.items, predictions, outcomes, scorer.form)
            table = folder / "outcomes-trivial.csv"
            save_outcomes(table, self.items, guesses, trivial_outcomes, scorer.form)
            marks = group_marks(outcomes, [item.group for item in self.items], self.primary)
            save_draws(folder, metrics[self.primary], marks)
        return {
            "benchmark": self.benchmark,
            "benchmark_version": self.version,
            "primary": self.primary,
            "items": len(self.items),
            "groups": len({item.group for item in self.items}),
            "labels": list(scorer.labels),
            "scoring": scorer.scoring,
            "metrics": {name: each.estimate() for name, each in metrics.items()},
            "headline": [name for name in scorer.headline if name in metrics],
            "lower_is_better": list(scorer.lower_is_better),
            "class_metric": scorer.class_metric or scorer.item_metric,
            "by_class": scorer.by_class(outcomes, [item.reference for item in self.items]),
            "class_sizes": self._class_sizes(self.items),
            "class_counts": {
                split: counts
                for split, items in (("train", self.training), ("validation", self.validation))
                if (counts := self._class_sizes(items))
            },
            "leaky": self.leaky,
            "degradation": self.degradation,
            "breakdowns": self._breakdowns(outcomes),
            "conventions": scorer.conventions,
            "fingerprint": self.fingerprint,
            "baseline": Baseline(
                about=trivial.about + ("" if self.training else ", fitted to the test items"),
                metrics={name: each.estimate() for name, each in trivial_metrics.items()},
                lead=metrics[self.primary].minus(trivial_metrics[self.primary]).estimate(),
            ),
        }

    def _class_sizes(self, items: Sequence[Item]) -> dict[str, int]:
        return Counter(name for item in items for name in self.scorer.classes_of(item.reference))

    def _breakdowns(self, outcomes: Outcomes) -> dict[str, dict[str, Slice]]:
        rows: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, item in enumerate(self.items):
            for facet, name in self.scorer.facets(item).items():
                if name:
                    rows[facet][name].append(row)
        return {
            facet: {name: self._slice(outcomes, slices[name]) for name in sorted(slices)}
            for facet, slices in rows.items()
        }

    def _slice(self, outcomes: Outcomes, rows: list[int]) -> Slice:
        part = {name: column[rows] for name, column in outcomes.items()}
        groups = [self.items[row].group for row in rows]
        metrics = resample(partial(self.scorer.summarise, part), groups)
        shown = (name for name in self.scorer.headline if name in metrics)
        return Slice(items=len(rows), metrics={name: metrics[name].estimate() for name in shown})

    def judge(self, predictions: Mapping[str, Any]) -> tuple[Outcomes, dict[str, Resampled]]:
        outcomes = self.scorer.outcomes(self.references, predictions)
        groups = [item.group for item in self.items]
        return outcomes, resample(partial(self.scorer.summarise, outcomes), groups)


def environment(*libraries: str) -> dict[str, Any]:
    """When, and with which versions, for a result's provenance."""
    names = ("musicbench", "numpy", "mir_eval", *libraries)
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": python_version()} | {name: version(name) for name in names},
    }
