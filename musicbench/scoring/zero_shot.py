"""Zero-shot tagging, with the metrics of Choi et al. 2019.

- Retrieval, `auc_l` and `map_l`: for each label over the items, then the mean.
- Annotation, `auc_i` and `map_i`: for each item over the labels, then the mean. Items and labels
  with one class only are left out of both.
- `precision_at_<k>`: the share of true labels among an item's top 1, 5 and 10.
- `accuracy`: where every item has exactly one label.
"""

import numpy as np

from musicbench.scoring.ranking import precision_at
from musicbench.scoring.scorer import Outcomes, weighted_mean
from musicbench.scoring.tagging import TaggingScorer

CUTOFFS = (1, 5, 10)


class ZeroShotScorer(TaggingScorer):
    headline = ("auc_l", "map_l", "auc_i", "map_i")
    conventions = TaggingScorer.conventions | {"ties_at_k": "shared", "accuracy_over": "items"}

    def item_outcome(self, true: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        row = super().item_outcome(true, scores)
        row |= {
            f"precision_at_{k}": precision_at(k, true, scores) for k in CUTOFFS if k <= len(true)
        }
        return row | {"has_one_label": true.sum() == 1}

    def summarise(self, outcomes: Outcomes, weights: np.ndarray) -> dict[str, np.ndarray]:
        retrieval = super().summarise(outcomes, weights)
        rankable = weights * outcomes["has_both_classes"]
        metrics = {
            "auc_l": retrieval["roc_auc"],
            "map_l": retrieval["pr_auc"],
            "auc_i": weighted_mean(outcomes["item_auc"], rankable),
            "map_i": weighted_mean(outcomes["item_average_precision"], rankable),
        }
        for name in filter(lambda name: name.startswith("precision_at_"), outcomes):
            metrics[name] = weighted_mean(outcomes[name], weights)
        if outcomes["has_one_label"].all():
            metrics["accuracy"] = metrics["precision_at_1"]
        return metrics
