"""Tagging: a score for every tag. Each metric is computed for each tag, then averaged.

- `roc_auc`: the area under the ROC curve.
- `pr_auc`: average precision, not the trapezoid under the precision-recall curve.

A tag that all test items have, or none, is left out of both.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from musicbench.formats.labels import Labels, RankingForm
from musicbench.scoring.labels import LabelSetScorer
from musicbench.scoring.ranking import auc_and_precision, scores_of
from musicbench.scoring.scorer import Outcomes, Trivial, mean_of_defined


class TaggingScorer(LabelSetScorer):
    annotation = "tags"
    form = RankingForm()
    headline: tuple[str, ...] = ("roc_auc", "pr_auc")
    item_metric = "item_average_precision"
    class_metric = "roc_auc"
    conventions = {
        "average": "macro",
        "precision": "average precision, not interpolated",
        "one_class_only": "left out",
    }

    def outcome(self, reference: Collection[str], prediction: Labels) -> dict[str, float]:
        scores = scores_of(prediction, reference, self.labels)
        true = np.array([label in reference for label in scores])
        return {
            **self.item_outcome(true, np.array(list(scores.values()))),
            **{f"true/{label}": label in reference for label in self.labels},
            **{f"score/{label}": scores[label] for label in self.labels},
        }

    def item_outcome(self, true: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        """How well one item's labels are ranked. With one class only, no order is wrong."""
        auc, precision = np.nan_to_num(
            auc_and_precision(true, scores, np.ones((len(true), 1))), nan=1
        )
        return {
            "item_auc": auc[0],
            "item_average_precision": precision[0],
            "has_both_classes": 0 < true.sum() < len(true),
        }

    def summarise(self, outcomes: Outcomes, weights: np.ndarray) -> dict[str, np.ndarray]:
        auc, precision = self.by_label(outcomes, weights)
        return {"roc_auc": mean_of_defined(auc), "pr_auc": mean_of_defined(precision)}

    def by_class(
        self, outcomes: Outcomes, references: Sequence[Collection[str]]
    ) -> dict[str, float]:
        auc, _ = self.by_label(outcomes, np.ones((1, len(references))))
        return {label: x for label, x in zip(self.labels, auc[0], strict=True) if not np.isnan(x)}

    def trivial(self, references: Sequence[Collection[str]]) -> Trivial[Labels]:
        share = self.shares(references)
        return Trivial("each label's frequency", lambda seconds: Labels((), share))

    def by_label(
        self, outcomes: Outcomes, weights: np.ndarray, columns: Mapping[str, str] | None = None
    ) -> np.ndarray:
        """AUC and average precision, `[2, resamples, labels]`. `columns` names labels' scores."""
        by_item = np.ascontiguousarray(weights.T)
        pairs = [
            auc_and_precision(outcomes[f"true/{label}"], outcomes[f"score/{column}"], by_item)
            for label, column in (columns or {label: label for label in self.labels}).items()
        ]
        return np.stack(pairs, axis=-1)
