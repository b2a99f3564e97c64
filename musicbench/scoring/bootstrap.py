"""95% intervals by the percentile bootstrap over groups.

Clips of one song or artist succeed and fail together, so whole groups are drawn, not items.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from pydantic import BaseModel

RESAMPLES = 2000
RESAMPLES_AT_ONCE = 100

Statistic = Callable[[np.ndarray], dict[str, np.ndarray]]
"""From item weights `[resamples, items]` to named values `[resamples]`."""


class Estimate(BaseModel, frozen=True):
    """A value and its 95% interval. A single group gives no interval."""

    value: float
    low: float | None
    high: float | None


def estimate(statistic: Statistic, groups: Sequence[str]) -> dict[str, Estimate]:
    """Each value of `statistic` with its interval. `groups` names each item's group."""
    values = statistic(np.ones((1, len(groups))))
    if len(set(groups)) < 2:
        return {name: Estimate(value=each[0], low=None, high=None) for name, each in values.items()}
    draws = [statistic(weights) for weights in _resample(groups)]
    estimates = {}
    for name, value in values.items():
        low, high = np.nanpercentile(np.concatenate([draw[name] for draw in draws]), [2.5, 97.5])
        estimates[name] = Estimate(value=value[0], low=low, high=high)
    return estimates


def _resample(groups: Sequence[str]) -> Iterator[np.ndarray]:
    names, group_of_item = np.unique(groups, return_inverse=True)
    random = np.random.RandomState(0)  # NumPy keeps this generator's stream fixed across releases
    for _ in range(RESAMPLES // RESAMPLES_AT_ONCE):
        drawn = random.randint(len(names), size=(RESAMPLES_AT_ONCE, len(names)), dtype=np.int32)
        copies = np.stack([np.bincount(row, minlength=len(names)) for row in drawn])
        yield copies[:, group_of_item].astype(float)
