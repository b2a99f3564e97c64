"""95% intervals by the percentile bootstrap over groups.

Clips of one song or artist succeed and fail together, so whole groups are drawn, not items. The
draws depend on the groups alone, so two systems' resampled metrics pair up and can be subtracted.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

RESAMPLES = 2000
RESAMPLES_AT_ONCE = 100
SIGNIFICANCE = 0.05

Statistic = Callable[[np.ndarray], dict[str, np.ndarray]]
"""From item weights `[resamples, items]` to named values `[resamples]`."""


class Estimate(BaseModel, frozen=True):
    """A value and its 95% interval. A single group gives no interval."""

    value: float
    low: float | None
    high: float | None


class Resampled(NamedTuple):
    value: float
    draws: np.ndarray
    """`[RESAMPLES]`. NaN where undefined, and throughout if there is only one group."""

    def minus(self, other: "Resampled") -> "Resampled":
        # Rounded, so that equal scores summed in another order still differ by exactly 0.
        return Resampled(round(self.value - other.value, 12), (self.draws - other.draws).round(12))

    @property
    def defined(self) -> np.ndarray:
        return self.draws[~np.isnan(self.draws)]

    def estimate(self) -> Estimate:
        low, high = intervals(self.draws[None])[0] if self.defined.size else (None, None)
        return Estimate(value=self.value, low=low, high=high)


def resample(statistic: Statistic, groups: Sequence[str]) -> dict[str, Resampled]:
    """Each defined value of `statistic`, with its draws. `groups` names each item's group."""
    values = {name: float(each[0]) for name, each in statistic(np.ones((1, len(groups)))).items()}
    if len(set(groups)) < 2:
        batches = [{name: np.full(RESAMPLES, np.nan) for name in values}]
    else:
        batches = [statistic(weights) for weights in _weights(groups)]
    return {
        name: Resampled(value, np.concatenate([batch[name] for batch in batches]))
        for name, value in values.items()
        if not np.isnan(value)
    }


def intervals(draws: np.ndarray) -> np.ndarray:
    """The 2.5th and 97.5th percentiles `[rows, 2]` of draws `[rows, resamples]`, without NaN.

    `np.nanpercentile` gives the same, but loops over rows, and a leaderboard has thousands.
    """
    ordered = np.sort(draws, axis=1)  # NaN last
    places = np.outer(np.maximum(_count(~np.isnan(draws)) - 1, 0), [0.025, 0.975])
    below, above = (
        np.take_along_axis(ordered, f(places).astype(int), 1) for f in (np.floor, np.ceil)
    )
    return below + (above - below) * (places % 1)


def p_values(differences: np.ndarray, groups_that_differ: np.ndarray) -> np.ndarray:
    """Two-sided, from paired draws `[pairs, resamples]`: how often they reach or cross 0.

    If k groups differ, a coin would put them all on one side 2 times in 2 ** k. The bootstrap does
    not know that, and would call three wins out of three certain, so no p-value goes below it.
    """
    crossings = np.minimum(_count(differences <= 0), _count(differences >= 0))
    resampled = 2 * (crossings + 1) / (_count(~np.isnan(differences)) + 1)
    return np.minimum(1, np.maximum(resampled, 0.5 ** (groups_that_differ - 1.0)))


def _count(flags: np.ndarray) -> np.ndarray:
    """In each row. Counting bits is several times as fast as summing booleans."""
    return np.bitwise_count(np.packbits(flags, axis=1)).sum(axis=1, dtype=int)


def _weights(groups: Sequence[str]) -> Iterator[np.ndarray]:
    names, group_of_item = np.unique(groups, return_inverse=True)
    random = np.random.RandomState(0)  # NumPy keeps this generator's stream fixed across releases
    for _ in range(RESAMPLES // RESAMPLES_AT_ONCE):
        drawn = random.randint(len(names), size=(RESAMPLES_AT_ONCE, len(names)), dtype=np.int32)
        copies = np.stack([np.bincount(row, minlength=len(names)) for row in drawn])
        yield copies[:, group_of_item].astype(float)
