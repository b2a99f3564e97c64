"""Genre: one label an item.

- `accuracy`: the share of items labelled correctly.
- `f1_macro`: the mean F1 of the genres that occur in the references or the predictions.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from musicbench.formats.labels import Labels, OneLabelForm
from musicbench.scoring.labels import LabelScorer
from musicbench.scoring.scorer import Outcomes, Trivial, weighted_mean


class GenreScorer(LabelScorer[str]):
    annotation = "genre"
    form = OneLabelForm()
    item_metric = "accuracy"
    headline = ("accuracy", "f1_macro")
    conventions = {"macro_over": "labels in the references or predictions"}

    def outcome(self, reference: str, prediction: Labels) -> dict[str, float]:
        correct = prediction.chosen == (reference,)
        return {"accuracy": correct, **self.label_outcome([reference], prediction.chosen)}

    def summarise(self, outcomes: Outcomes, weights: np.ndarray) -> dict[str, np.ndarray]:
        counts = self.counts(outcomes, weights)
        occurs = np.sum(counts, axis=0) > 0
        return {
            "accuracy": weighted_mean(outcomes["accuracy"], weights),
            "f1_macro": counts.f1().mean(axis=1, where=occurs & ~self.lost(outcomes, weights)),
        }

    def trivial(self, references: Sequence[str]) -> Trivial[Labels]:
        [(commonest, _)] = Counter(sorted(references)).most_common(1)
        return Trivial(f"always {commonest}", lambda seconds: Labels((commonest,)))

    def classes_of(self, reference: str) -> list[str]:
        return [reference]
