"""What the tasks that choose among classes share: per-class counts."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from musicbench.errors import unknown
from musicbench.formats.labels import Labels
from musicbench.formats.partial_labels import PartialLabels
from musicbench.scoring.scorer import Outcomes, Reference, Scorer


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


class LabelSetScorer(Scorer[Collection[str], Labels]):
    """For items that have any number of labels."""

    def shares(self, references: Sequence[Collection[str]]) -> dict[str, float]:
        """Of the items that say whether they have a label, the share that do."""
        partial = [each for each in references if isinstance(each, PartialLabels)]
        asked = Counter(label for each in partial for label in each.likelihoods)
        present = Counter(label for each in references for label in each)
        complete = len(references) - len(partial)
        return {label: present[label] / max(1, complete + asked[label]) for label in self.labels}

    def classes_of(self, reference: Collection[str]) -> Collection[str]:
        return reference

    def canonical(self, reference: Collection[str]) -> Any:
        if isinstance(reference, PartialLabels):
            return {label: label in reference for label in reference.likelihoods}
        return sorted(reference)


class LabelScorer(Scorer[Reference, Labels]):
    class_metric = "f1"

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

    def by_class(self, outcomes: Outcomes, references: Sequence[Reference]) -> dict[str, float]:
        counts = self.counts(outcomes, np.ones((1, len(references))))
        occurs, f1 = np.sum(counts, axis=0)[0] > 0, counts.f1()[0]
        return {label: f1[index] for index, label in enumerate(self.labels) if occurs[index]}


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """With 0/0 = 0, as the field and scikit-learn's `zero_division=0` have it."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > 0)
