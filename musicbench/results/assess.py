"""From predictions to the scored part of a result. Every kind of system leaves by this door."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from musicbench.benchmark import Benchmark
from musicbench.files import digest
from musicbench.results.record import Baseline
from musicbench.scoring.bootstrap import estimate
from musicbench.scoring.scorer import Item, Outcomes, Scorer
from musicbench.scoring.tables import write_table


@dataclass(frozen=True)
class Exam:
    """A benchmark's test items, ready to score any system's predictions."""

    benchmark: Benchmark
    scorer: Scorer
    items: Sequence[Item]

    @property
    def references(self) -> dict[str, Any]:
        return {item.id: item.reference for item in self.items}

    @property
    def groups(self) -> list[str]:
        return [item.group for item in self.items]

    @property
    def fingerprint(self) -> str:
        benchmark, scorer = self.benchmark, self.scorer
        protocol = benchmark.name, benchmark.version, benchmark.primary, scorer.conventions
        return digest(protocol, scorer.labels, scorer.annotations_hash(self.items))

    def store(self, predictions: Mapping[str, Any], folder: Path) -> dict[str, Any]:
        """Write predictions and give them back as read: what is scored is what is kept."""
        place = folder / "predictions" if self.scorer.item_suffix else folder
        self.scorer.write(predictions, place)
        return self.scorer.read(place)

    def judge(self, predictions: Mapping[str, Any], table: Path) -> Outcomes:
        """Each item's outcome, also written to `table`."""
        outcomes = self.scorer.outcomes(self.references, predictions)
        rows = [
            {"id": item.id, "group": item.group}
            | {name: column[index].item() for name, column in outcomes.items()}
            for index, item in enumerate(self.items)
        ]
        write_table(table, rows)
        return outcomes

    def scored_fields(self, outcomes: Outcomes) -> dict[str, Any]:
        """The fields of a `Result` that follow from the outcomes alone."""
        scorer = self.scorer
        return {
            "benchmark": self.benchmark.name,
            "benchmark_version": self.benchmark.version,
            "primary": self.benchmark.primary,
            "items": len(self.items),
            "groups": len(set(self.groups)),
            "metrics": estimate(lambda weights: scorer.summarise(outcomes, weights), self.groups),
            "headline": list(scorer.headline),
            "lower_is_better": list(scorer.lower_is_better),
            "conventions": scorer.conventions,
            "fingerprint": self.fingerprint,
        }

    def baseline(
        self, system: Outcomes, training: Sequence[Item], seconds: Mapping[str, float], table: Path
    ) -> Baseline | None:
        """The trivial baseline fitted to `training`, and the system's lead over it."""
        if not training:
            return None
        trivial = self.scorer.trivial([item.reference for item in training])
        outcomes = self.judge({i.id: trivial.predict(seconds[i.id]) for i in self.items}, table)
        primary, summarise = self.benchmark.primary, self.scorer.summarise

        def statistic(weights: np.ndarray) -> dict[str, np.ndarray]:
            metrics = summarise(outcomes, weights)
            return metrics | {"lead": summarise(system, weights)[primary] - metrics[primary]}

        metrics = estimate(statistic, self.groups)
        lead = metrics.pop("lead")
        return Baseline(about=trivial.about, metrics=metrics, lead=lead)
