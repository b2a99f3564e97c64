"""How far a metric may fall between two trainings that are equally good.

Two things move it. Each training gets different items wrong, which the paired bootstrap measures.
And a whole training can come out better or worse: by an assumed amount, unless seeds show more.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from musicbench.scoring.bootstrap import Resampled

# Over all the metrics that one check tests. The promise is 5%, and the bootstrap is a little
# optimistic where a few groups hold many items.
FALSE_ALARMS = 0.035
ASSUMED_SHIFT = 0.01  # the standard deviation of a whole training's luck
ASSUMED_SEEDS = 2  # that assumption weighs like this many seeds, or a few could prove anything


def mean_of(seeds: Sequence[Resampled]) -> Resampled:
    values, draws = zip(*seeds, strict=True)
    return Resampled(float(np.mean(values)), np.mean(draws, axis=0))


def noise_limit(
    new: Sequence[Resampled], old: Sequence[Resampled], groups: int, tests: int, binary_items: int
) -> float:
    """The drop from the mean of `old` that chance exceeds `FALSE_ALARMS / tests` of the time.

    `binary_items` is the number of items if each is simply right or wrong, and otherwise 0.
    """
    confidence, both_means = 1 - FALSE_ALARMS / tests, 1 / len(new) + 1 / len(old)
    drop = mean_of(old).minus(mean_of(new))
    between_items = _variance(drop, groups)
    shift = ASSUMED_SHIFT**2 * both_means
    factor = stdtrit(groups - 1 if drop.defined.size else math.inf, confidence)
    if binary_items:
        # Losing a share d of n items adds d (1 - d) / n to the variance. So that the limit does not
        # move with the drop it judges, take that part out and solve for the d that just fails.
        seen = max(drop.value, 0)
        rest = max(between_items - seen * (1 - seen) / binary_items, 0) + shift
        own = factor**2 / binary_items
        limits = [np.roots([1 + own, -own, -(factor**2) * rest]).max()]
    else:
        # A few ruined items would widen their own limit. Equally good trainings differ at most as
        # independent ones do, and that the baseline alone can tell.
        independent = both_means * np.mean([_variance(seed, groups) for seed in old])
        limits = [factor * math.sqrt(min(between_items, independent) + shift)]
    if len(old) > 1:
        # This spread already holds both kinds of luck. Only the baseline's counts: a broken run
        # among the new ones must not excuse itself.
        squares, freedom = (
            len(old) * np.var([seed.value for seed in old]),
            len(old) - 1 + ASSUMED_SEEDS,
        )
        between_seeds = (squares + ASSUMED_SEEDS * ASSUMED_SHIFT**2) / freedom
        limits.append(stdtrit(freedom, confidence) * math.sqrt(between_seeds * both_means))
    return float(max(limits))


def _variance(score: Resampled, groups: int) -> float:
    return score.defined.var() * groups / (groups - 1) if score.defined.size else 0.0
