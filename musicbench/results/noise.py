"""How far a metric may fall between two trainings that are equally good.

Two things move it. Each training gets different items wrong, which the paired bootstrap measures.
And a whole training can come out better or worse, which only several seeds can show. The spread
between seeds includes the first, so the limit is the larger of the two, not their sum.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, stdtrit

from musicbench.scoring.bootstrap import Resampled

FALSE_ALARMS = 0.05  # over all the metrics that one check tests
ASSUMED_SPREAD = 0.015  # the standard deviation between seeds, until seeds show otherwise
ASSUMED_WEIGHT = 2  # in degrees of freedom: the assumption counts like two more seeds


def mean_of(seeds: Sequence[Resampled]) -> Resampled:
    values, draws = zip(*seeds, strict=True)
    return Resampled(float(np.mean(values)), np.mean(draws, axis=0))


def noise_limit(
    new: Sequence[Resampled], old: Sequence[Resampled], groups: int, tests: int, binary_items: int
) -> float:
    """The drop from the mean of `old` that chance exceeds `FALSE_ALARMS / tests` of the time.

    `binary_items` is the number of items if each is simply right or wrong, and otherwise 0.
    """
    confidence = 1 - FALSE_ALARMS / tests
    between_seeds = _seed_limit(new, old, confidence) * math.sqrt(1 / len(new) + 1 / len(old))
    gaps = mean_of(new).minus(mean_of(old)).defined
    if not gaps.size:
        return between_seeds
    factor = stdtrit(groups - 1, confidence)
    between_items = factor * gaps.std() * math.sqrt(groups / (groups - 1))
    if binary_items:
        # Equal results have no spread, yet it takes a few lost items to make a drop significant.
        between_items = max(between_items, factor**2 / (binary_items + factor**2))
    return float(max(between_seeds, between_items))


def _seed_limit(new: Sequence[Resampled], old: Sequence[Resampled], confidence: float) -> float:
    freedom = len(new) + len(old) - 2
    if not freedom:
        return ndtri(confidence) * ASSUMED_SPREAD
    squares = sum(len(side) * np.var([seed.value for seed in side]) for side in (new, old))
    total_freedom = freedom + ASSUMED_WEIGHT
    spread = math.sqrt((squares + ASSUMED_WEIGHT * ASSUMED_SPREAD**2) / total_freedom)
    return stdtrit(total_freedom, confidence) * spread
