"""What the tasks that name classes share: the prediction, its table, and per-class counts."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from musicbench.errors import unknown
from musicbench.scoring.scorer import Outcomes, Reference, Scorer
from musicbench.scoring.tables import PREDICTIONS_TABLE, read_table, write_table


class Labels(NamedTuple):
    """The labels that a system chose and, if it has them, its score for every label."""

    chosen: tuple[str, ...]
    scores: dict[str, float] | None = None


class Counts(NamedTuple):
    """Weighted totals, each `[resamples, labels]`."""

    hits: np.ndarray
    false_alarms: np.ndarray
    misses: np.ndarray

    def pooled(self) -> "Counts":
        return Counts(*(count.sum(axis=1) for count in self))

    def precision(self) -> np.ndarray:
        return _ratio(self.hits, self.hits + self.false_alarms)

    def recall(self) -> np.ndarray:
        return _ratio(self.hits, self.hits + self.misses)

    def f1(self) -> np.ndarray:
        return _ratio(2 * self.hits, 2 * self.hits + self.false_alarms + self.misses)


class LabelScorer(Scorer[Reference, Labels]):
    column: str
    """The column of the predictions table that holds the chosen labels."""

    def label_outcome(self, true: Collection[str], chosen: Collection[str]) -> dict[str, float]:
        for label in (*true, *chosen):
            if label not in self.labels:
                raise unknown("label", label, self.labels)
        return {
            **{f"true/{label}": label in true for label in self.labels},
            **{f"chosen/{label}": label in chosen for label in self.labels},
        }

    def indicators(self, outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray]:
        """Which labels are true and which were chosen, each `[items, labels]`."""
        true, chosen = (
            np.column_stack([outcomes[f"{side}/{label}"] for label in self.labels])
            for side in ("true", "chosen")
        )
        return true, chosen

    def counts(self, outcomes: Outcomes, weights: np.ndarray) -> Counts:
        true, chosen = self.indicators(outcomes)
        hits = weights @ (true * chosen)
        return Counts(hits, weights @ chosen - hits, weights @ true - hits)

    def lost(self, outcomes: Outcomes, weights: np.ndarray) -> np.ndarray:
        """Labels `[resamples, labels]` of which a resample happened to draw no example.

        A rare label often lies in two or three groups. Scoring it 0 whenever they are not drawn
        would drag its interval, and the macro average's, far below the value.
        """
        true, _ = self.indicators(outcomes)
        return true.any(axis=0) & (weights @ true == 0)

    def write(self, predictions: Mapping[str, Labels], folder: Path) -> None:
        rows = [
            {"id": item, self.column: ";".join(labels.chosen), **(labels.scores or {})}
            for item, labels in predictions.items()
        ]
        write_table(folder / PREDICTIONS_TABLE, rows)

    def read(self, folder: Path) -> dict[str, Labels]:
        rows = read_table(folder / PREDICTIONS_TABLE, ["id", self.column])
        return {row["id"]: self._from_row(row) for row in rows}

    def _from_row(self, row: Mapping[str, str]) -> Labels:
        chosen = tuple(label for label in row[self.column].split(";") if label)
        if any(label.lower() not in row for label in self.labels):
            return Labels(chosen)
        return Labels(chosen, {label: float(row[label.lower()]) for label in self.labels})

    def describe(self, prediction: Labels) -> dict[str, Any]:
        return {self.column: list(prediction.chosen), "scores": prediction.scores}


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """With 0/0 = 0, as the field and scikit-learn's `zero_division=0` have it."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
