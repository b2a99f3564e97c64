"""Instrument recognition: a set of labels an item, scored as in Han, Kim and Lee 2017.

- `f1_micro` pools hits, false alarms and misses over instruments; `f1_macro` is the plain mean of
  all instruments' F1, with 0/0 = 0.
- `exact_match`: the share of items whose whole set is right.
- `lrap`: label ranking average precision. It needs scores, and is absent without them.
- `f1/`, `precision/`, `recall/` and `accuracy/<instrument>`.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from musicbench.formats.labels import LabelForm, Labels
from musicbench.scoring.labels import LabelScorer, LabelSetScorer
from musicbench.scoring.ranking import scores_of
from musicbench.scoring.scorer import Outcomes, Trivial, mean_of_defined, weighted_mean


class InstrumentScorer(LabelSetScorer, LabelScorer[Collection[str]]):
    annotation = "instruments"
    form = LabelForm()
    item_metric = "item_f1"
    headline = ("f1_micro", "f1_macro", "exact_match")
    conventions = {"macro_over": "all labels", "zero_division": 0}

    def outcome(self, reference: Collection[str], prediction: Labels) -> dict[str, float]:
        true, chosen = set(reference), set(prediction.chosen)
        f1 = 2 * len(true & chosen) / (len(true) + len(chosen)) if true or chosen else 1.0
        row = {"exact_match": float(true == chosen), "item_f1": f1}
        row |= self.label_outcome(reference, prediction.chosen)
        if prediction.scores is not None:
            row["lrap"] = ranking_precision(true, scores_of(prediction, true, self.labels))
        return row

    def summarise(self, outcomes: Outcomes, weights: np.ndarray) -> dict[str, np.ndarray]:
        counts, lost = self.counts(outcomes, weights), self.lost(outcomes, weights)
        averaged = outcomes.keys() & {"exact_match", "lrap"}
        metrics = {
            "f1_micro": counts.pooled().f1(),
            "f1_macro": mean_of_defined(np.where(lost, np.nan, counts.f1())),
            **{name: weighted_mean(outcomes[name], weights) for name in sorted(averaged)},
        }
        by_label = {
            "f1": np.where(lost, np.nan, counts.f1()),
            "precision": np.where(lost, np.nan, counts.precision()),
            "recall": np.where(lost, np.nan, counts.recall()),
            "accuracy": 1 - (counts.false_alarms + counts.misses) / weights.sum(1, keepdims=True),
        }
        for name, values in by_label.items():
            metrics |= {f"{name}/{label}": values[:, i] for i, label in enumerate(self.labels)}
        return metrics

    def trivial(self, references: Sequence[Collection[str]]) -> Trivial[Labels]:
        """The commonest instruments, as many as give the best micro F1 on the training set."""
        share = self.shares(references)
        ranked = sorted(share, key=lambda label: -share[label])
        hits = np.cumsum([share[label] for label in ranked])
        f1_by_count = 2 * hits / (np.arange(1, len(ranked) + 1) + hits[-1])
        chosen = tuple(ranked[: f1_by_count.argmax() + 1])
        return Trivial(f"always {', '.join(chosen)}", lambda seconds: Labels(chosen, share))


def ranking_precision(true: set[str], scores: Mapping[str, float]) -> float:
    """For each true label, the share of labels scored at least as high that are true; the mean."""
    shares = []
    for label in sorted(true):
        at_least_as_high = {other for other, score in scores.items() if score >= scores[label]}
        shares.append(len(at_least_as_high & true) / len(at_least_as_high))
    return sum(shares) / len(shares) if shares else 1.0
