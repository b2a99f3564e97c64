"""ROC-AUC and average precision under many weightings at once, equal to scikit-learn's."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from musicbench.errors import InputError
from musicbench.formats.labels import Labels

FAR = 1e30


def scores_of(
    prediction: Labels, true: Collection[str], labels: Sequence[str]
) -> Mapping[str, float]:
    """The prediction's scores. An empty one is wrong: it ranks every true label last."""
    if not prediction.scores:
        return {label: -FAR if label in true else FAR for label in labels}
    if not all(map(math.isfinite, prediction.scores.values())):
        raise InputError(f"Cannot rank scores that are NaN or infinite: {prediction.scores}.")
    return prediction.scores


def auc_and_precision(
    true: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Both `[resamples]`, from `weights[items, resamples]`. NaN where only one class is drawn.

    Ties count half in the AUC. Precision is not interpolated.
    """
    order = np.argsort(-scores)
    positives, negatives = order[true[order] > 0], order[true[order] == 0]
    hits, false_alarms = (_running_total(weights[each]) for each in (positives, negatives))
    bar = -scores[positives]
    hits_down_to = hits[bar.searchsorted(bar, "right")]
    above, down_to = (
        false_alarms[(-scores[negatives]).searchsorted(bar, side)] for side in ("left", "right")
    )
    own = weights[positives]
    pairs = np.where(hits[-1] * false_alarms[-1] > 0, hits[-1] * false_alarms[-1], np.nan)
    auc = 1 - (own * (above + down_to)).sum(axis=0) / 2 / pairs
    precision = hits_down_to / np.maximum(hits_down_to + down_to, 1e-12)
    return auc, (own * precision).sum(axis=0) * false_alarms[-1] / pairs


def precision_at(k: int, true: np.ndarray, scores: np.ndarray) -> float:
    """The share of true labels among the top `k`. Labels tied for the last places share them."""
    bar = np.sort(scores)[-k]
    above, tied = scores > bar, scores == bar
    return (true[above].sum() + true[tied].mean() * (k - above.sum())) / k


def _running_total(weights: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(weights) + 1, weights.shape[1]))
    np.cumsum(weights, axis=0, out=totals[1:])
    return totals
