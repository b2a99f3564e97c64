"""Zero-shot tagging, with the metrics of Choi et al. 2019.

- Retrieval, `auc_l` and `map_l`: for each label over the items, then the mean.
- Annotation, `auc_i` and `map_i`: for each item over the labels, then the mean. Items and labels
  with one class only are left out of both.
- `precision_at_<k>`: the share of true labels among an item's top 1, 5 and 10.
- `accuracy`: where every item has exactly one label.

A benchmark that holds labels out scores those unseen ones, Y, alone, and then averages over its
folds. `accuracy` is there a mean over classes. With the seen labels X, and items A (only X),
B (both) and C (only Y), it adds the paper's cells, such as `auc_i/C-(X+Y)`.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from musicbench.errors import InputError, some
from musicbench.formats.labels import Labels
from musicbench.formats.zero_shot import FoldForm, in_fold
from musicbench.scoring.ranking import precision_at, scores_of
from musicbench.scoring.scorer import Outcomes, Trivial, mean_of_defined, weighted_mean
from musicbench.scoring.tagging import TaggingScorer

CUTOFFS = (1, 5, 10)

Metrics = dict[str, np.ndarray]


class ZeroShotScorer(TaggingScorer):
    form = FoldForm()
    headline = ("auc_l", "map_l", "auc_i", "map_i", "accuracy")
    class_metric = "auc_l"
    conventions = TaggingScorer.conventions | {"ties_at_k": "shared", "accuracy_over": "items"}

    def __init__(self, labels: Sequence[str] = (), unseen: Sequence[Sequence[str]] = ()) -> None:
        """`unseen` holds each fold's labels. Without any, all labels are scored."""
        super().__init__(labels)
        self.folds = [np.isin(self.labels, fold) for fold in unseen or [self.labels]]
        self.holds_out = bool(unseen)
        if unseen:
            self.scoring = {"unseen": [sorted(fold) for fold in unseen]}
            self.conventions = self.conventions | self.scoring | {"accuracy_over": "classes"}

    def joined(self, folds: Sequence[Mapping[str, Labels]]) -> dict[str, Labels]:
        """Each fold's model scores every item, in columns of its own."""
        if len(folds) == 1:
            return dict(folds[0])
        return {
            item: Labels(
                (),
                {
                    self._column(label, fold): score
                    for fold, answers in enumerate(folds)
                    for label, score in (answers[item].scores or {}).items()
                },
            )
            for item in folds[0]
        }

    def outcome(self, reference: Collection[str], prediction: Labels) -> dict[str, float]:
        given = scores_of(prediction, reference, self.labels)
        true = np.array([label in reference for label in self.labels])
        row: dict[str, Any] = {
            f"true/{n}": is_true for n, is_true in zip(self.labels, true, strict=True)
        }
        precisions = []
        for fold, unseen in enumerate(self.folds):
            columns = [self._column(label, fold) for label in self.labels]
            pairs = zip(columns, self.labels, strict=True)
            names = [own if own in given else label for own, label in pairs]
            if lacking := [own for own, n in zip(columns, names, strict=True) if n not in given]:
                raise InputError(f"The predictions have no scores for {some(lacking)}.")
            scores = np.array([given[name] for name in names])
            parts = self._ranked(true[unseen], scores[unseen])
            if parts["has_both_classes"]:
                precisions.append(parts["item_average_precision"])
            if self.holds_out:
                parts |= {f"all_{name}": x for name, x in self._ranked(true, scores).items()}
            row |= {self._column(name, fold): value for name, value in parts.items()}
            row |= {f"score/{n}": x for n, x in zip(columns, scores.tolist(), strict=True)}
        return {self.item_metric: float(np.mean(precisions or 1.0))} | row

    def summarise(self, outcomes: Outcomes, weights: np.ndarray) -> Metrics:
        folds = [self._of_fold(outcomes, weights, fold) for fold in range(len(self.folds))]
        names = dict.fromkeys(name for each in folds for name in each)
        metrics = {
            name: mean_of_defined(np.column_stack([each[name] for each in folds if name in each]))
            for name in names
        }
        if "seen_accuracy" in metrics:
            seen, unseen = metrics["seen_accuracy"], metrics["unseen_accuracy"]
            metrics["harmonic_accuracy"] = 2 * seen * unseen / np.maximum(seen + unseen, 1e-12)
        return metrics

    def trivial(self, references: Sequence[Collection[str]]) -> Trivial[Labels]:
        """Like a model, it knows nothing of a fold's unseen labels."""
        if not self.holds_out:
            return super().trivial(references)
        shares = self.shares(references)
        scores = {
            self._column(label, fold): 0.0 if is_unseen else shares[label]
            for fold, unseen in enumerate(self.folds)
            for label, is_unseen in zip(self.labels, unseen, strict=True)
        }
        return Trivial("each seen label's frequency", lambda seconds: Labels((), scores))

    def by_class(self, outcomes: Outcomes, references: Sequence[Any]) -> dict[str, float]:
        areas, once = np.full((len(self.labels), len(self.folds)), np.nan), np.ones(len(references))
        for fold, unseen in enumerate(self.folds):
            areas[unseen, fold] = self._retrieved(outcomes, once[None], fold, unseen)[0, 0]
        means = zip(self.labels, mean_of_defined(areas), strict=True)
        return {label: area for label, area in means if not np.isnan(area)}

    def _ranked(self, true: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        cutoffs = (k for k in CUTOFFS if k <= len(true))
        tops = {f"precision_at_{k}": precision_at(k, true, scores) for k in cutoffs}
        return self.item_outcome(true, scores) | tops

    def _of_fold(self, outcomes: Outcomes, weights: np.ndarray, fold: int) -> Metrics:
        unseen = self.folds[fold]
        true = np.column_stack([outcomes[f"true/{label}"] for label in self.labels]) > 0
        has_x, has_y = true[:, ~unseen].any(axis=1), true[:, unseen].any(axis=1)

        def column(name: str) -> np.ndarray:
            return outcomes[self._column(name, fold)]

        def annotation(items: Any, scope: str = "", cell: str = "") -> Metrics:
            counted = weights * (items * column(f"{scope}has_both_classes"))
            return {
                f"auc_i{cell}": weighted_mean(column(f"{scope}item_auc"), counted),
                f"map_i{cell}": weighted_mean(column(f"{scope}item_average_precision"), counted),
            }

        def retrieval(items: Any, labels: np.ndarray, cell: str = "") -> Metrics:
            auc, precision = self._retrieved(outcomes, weights * items, fold, labels)
            return {
                f"auc_l{cell}": mean_of_defined(auc),
                f"map_l{cell}": mean_of_defined(precision),
            }

        def accuracy(scope: str, classes: np.ndarray) -> np.ndarray:
            members, right = true[:, classes], column(f"{scope}precision_at_1")[:, None]
            sizes = weights @ members
            return mean_of_defined(weights @ (members * right) / np.where(sizes, sizes, np.nan))

        metrics = retrieval(1, unseen) | annotation(has_y)
        for name in (f"precision_at_{k}" for k in CUTOFFS if k <= unseen.sum()):
            metrics[name] = weighted_mean(column(name), weights * (has_y | (not self.holds_out)))
        is_single = (true.sum(axis=1) == 1).all()
        if is_single and not self.holds_out:
            metrics["accuracy"] = metrics["precision_at_1"]
        elif is_single:
            metrics["accuracy"] = accuracy("", unseen)
            metrics["seen_accuracy"] = accuracy("all_", ~unseen)
            metrics["unseen_accuracy"] = accuracy("all_", unseen)
        elif self.holds_out:
            for name, items in {"B": has_y & has_x, "C": has_y & ~has_x, "(B+C)": has_y}.items():
                metrics |= annotation(items, "", f"/{name}-Y")
                metrics |= annotation(items, "all_", f"/{name}-(X+Y)")
            metrics |= retrieval(has_y, unseen, "/(B+C)-Y")
            metrics |= retrieval(has_y & has_x, ~unseen, "/B-X")
            if not has_y.all():
                metrics |= {f"{name}/(A+B+C)-Y": metrics[name] for name in ("auc_l", "map_l")}
        return metrics

    def _retrieved(
        self, outcomes: Outcomes, weights: np.ndarray, fold: int, chosen: np.ndarray
    ) -> np.ndarray:
        labels = [label for label, is_chosen in zip(self.labels, chosen, strict=True) if is_chosen]
        return self.by_label(outcomes, weights, {n: self._column(n, fold) for n in labels})

    def _column(self, name: str, fold: int) -> str:
        return in_fold(name, fold) if len(self.folds) > 1 else name
