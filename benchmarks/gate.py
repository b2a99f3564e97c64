"""How often `check` cries wolf, and how often it catches a real drop: python benchmarks/gate.py

The systems are simulated. An item's difficulty, part of it shared with its group, is the same for
every training. Each training adds noise of its own to groups and items, and a shift to the whole.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from musicbench.results.noise import mean_of, noise_limit
from musicbench.scoring.bootstrap import Resampled, resample
from musicbench.scoring.scorer import weighted_mean

ITEMS, GROUPS, BENCHMARKS, ACCURACY, DROP = 290, 111, 8, 0.7, 0.15
SHARED_IN_GROUP = 0.3


@dataclass(frozen=True)
class World:
    own_noise: float
    """The share of the variance that is new in each training."""
    shift: float
    """The standard deviation of a whole training's accuracy, on top of that."""
    seeds: int
    """In the baseline."""


WORLDS = [
    World(0.1, 0, 1),
    World(0.3, 0, 1),
    World(0.3, 0.01, 1),
    World(0.3, 0.01, 5),
    World(0.3, 0.03, 1),
    World(0.3, 0.03, 5),
    World(1.0, 0, 1),
]


def simulate(world: World, suites: int, seed: int = 0) -> dict[str, float]:
    random = np.random.default_rng(seed)
    # As in GTZAN, a few artists have many clips and most have one.
    sizes = 1 + random.multinomial(ITEMS - GROUPS, random.dirichlet(np.full(GROUPS, 0.3)))
    group = np.arange(GROUPS).repeat(sizes)

    def noise() -> np.ndarray:
        of_group, of_item = random.normal(size=GROUPS)[group], random.normal(size=ITEMS)
        return np.sqrt(SHARED_IN_GROUP) * of_group + np.sqrt(1 - SHARED_IN_GROUP) * of_item

    def training(difficulty: np.ndarray, accuracy: float) -> np.ndarray:
        bar = ndtri(accuracy + random.normal(0, world.shift))
        own = np.sqrt(world.own_noise) * noise()
        return (np.sqrt(1 - world.own_noise) * difficulty + own < bar).astype(float)

    def fails(new: Resampled, old: list[Resampled]) -> bool:
        limit = noise_limit([new], old, GROUPS, tests=BENCHMARKS, binary_items=ITEMS)
        return mean_of(old).value - new.value > limit

    alarms, catches, disagreements = [], [], []
    for _ in range(suites):
        outcomes = {}
        for benchmark in range(BENCHMARKS):
            difficulty = noise()
            accuracies = [ACCURACY, ACCURACY - DROP] + [ACCURACY] * world.seeds
            outcomes |= {(benchmark, i): training(difficulty, a) for i, a in enumerate(accuracies)}
            disagreements.append(np.mean(outcomes[benchmark, 0] != outcomes[benchmark, 2]))
        scores = resample(
            lambda w, o=outcomes: {k: weighted_mean(o[k], w) for k in o}, group.tolist()
        )
        runs = [[scores[b, i] for i in range(2 + world.seeds)] for b in range(BENCHMARKS)]
        alarms.append(any(fails(retrained, old) for retrained, _, *old in runs))
        catches += [fails(worse, old) for _, worse, *old in runs]
    return {
        "disagree": np.mean(disagreements),
        "alarms": np.mean(alarms),
        "caught": np.mean(catches),
    }


if __name__ == "__main__":
    print("| Trainings disagree on | Shift | Seeds | Suites with a false alarm | Drops caught |")
    print("|---|---|---|---|---|")
    for each in WORLDS:
        rates = simulate(each, suites=2000)
        world = f"{rates['disagree']:.0%} of items | {each.shift} | {each.seeds}"
        print(f"| {world} | {rates['alarms']:.1%} | {rates['caught']:.1%} |", flush=True)
