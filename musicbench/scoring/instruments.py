"""Instrument recognition: a set of labels an item, scored as in Han, Kim and Lee 2017.

- `f1_micro` pools hits, false alarms and misses over instruments; `f1_macro` is the plain mean of
  all instruments' F1, with 0/0 = 0.
- `exact_match`: the share of items whose whole set is right.
- `lrap`: label ranking average precision. It needs scores, and is absent without them.
- `f1/`, `precision/`, `recall/` and `accuracy/<instrument>`; `label_accuracy` is the last's mean.

Where references are partial, as OpenMIC's, only the labels that are known count. There is then no
`exact_match` or `lrap`, but `openmic_f1`: the mean over instruments of the F1 of "present" and of
"absent".
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from musicbench.formats.labels import LabelForm, Labels
from musicbench.formats.partial_labels import PartialLabels, likelihoods_of
from musicbench.scoring.labels import Counts, LabelScorer, LabelSetScorer
from musicbench.scoring.ranking import scores_of
from musicbench.scoring.scorer import Outcomes, Trivial, mean_of_defined, weighted_mean


class InstrumentScorer(LabelSetScorer, LabelScorer[Collection[str]]):
    annotation = "instruments"
    form = LabelForm()
    item_metric = "item_f1"
    headline = ("f1_micro", "f1_macro", "exact_match", "openmic_f1")
    conventions = {"macro_over": "all labels", "zero_division": 0}

    def outcome(self, reference: Collection[str], prediction: Labels) -> dict[str, float]:
        known = likelihoods_of(reference, self.labels)
        unknown = {*self.labels} - {*known}
        true, chosen = set(reference), set(prediction.chosen) - unknown
        f1 = 2 * len(true & chosen) / (len(true) + len(chosen)) if true or chosen else 1.0
        row = {"item_f1": f1} | self.label_outcome(true, chosen)
        if isinstance(reference, PartialLabels):
            return row | {f"known/{label}": label in known for label in self.labels}
        row["exact_match"] = true == chosen
        if prediction.scores is not None:
            row["lrap"] = ranking_precision(true, scores_of(prediction, true, self.labels))
        return row

    def summarise(self, outcomes: Outcomes, weights: np.ndarray) -> dict[str, np.ndarray]:
        counts, lost = self.counts(outcomes, weights), self.lost(outcomes, weights)
        asked = self._asked(outcomes, weights)
        accuracy = 1 - (counts.false_alarms + counts.misses) / np.where(asked > 0, asked, np.nan)
        averaged = outcomes.keys() & {"exact_match", "lrap"}
        metrics = {
            "f1_micro": counts.pooled().f1(),
            "f1_macro": mean_of_defined(np.where(lost, np.nan, counts.f1())),
            **{name: weighted_mean(outcomes[name], weights) for name in sorted(averaged)},
            "label_accuracy": mean_of_defined(accuracy),
        }
        if "exact_match" not in outcomes:
            absent = Counts(asked - sum(counts), counts.misses, counts.false_alarms)
            both = np.where(lost | (asked == 0), np.nan, (counts.f1() + absent.f1()) / 2)
            metrics = {"openmic_f1": mean_of_defined(both), **metrics}
        by_label = {
            "f1": np.where(lost, np.nan, counts.f1()),
            "precision": np.where(lost, np.nan, counts.precision()),
            "recall": np.where(lost, np.nan, counts.recall()),
            "accuracy": accuracy,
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

    def _asked(self, outcomes: Outcomes, weights: np.ndarray) -> np.ndarray:
        """How many items `[resamples, labels]` say whether they have the label."""
        always = np.ones(weights.shape[1])
        return weights @ np.column_stack([outcomes.get(f"known/{n}", always) for n in self.labels])


def ranking_precision(true: set[str], scores: Mapping[str, float]) -> float:
    """For each true label, the share of labels scored at least as high that are true; the mean."""
    shares = []
    for label in sorted(true):
        at_least_as_high = {other for other, score in scores.items() if score >= scores[label]}
        shares.append(len(at_least_as_high & true) / len(at_least_as_high))
    return sum(shares) / len(shares) if shares else 1.0
