"""Global tempo, in beats per minute. An estimate of 0 means "no tempo".

The metrics are those of Gouyon et al. 2006 and Schreiber, Urbano and Müller 2020:

- `accuracy1`: within 4% of the reference.
- `accuracy2`: within 4% of the reference times 1, 2, 3, 1/2 or 1/3.
- `accuracy0`: equal when both are rounded.
- `aoe1`: the absolute octave error, |log2(estimate / reference)|.
- `aoe2`: the smallest such error over those five factors.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from musicbench.errors import InputError
from musicbench.formats.tempo import TempoForm
from musicbench.scoring.scorer import Item, Scorer, Trivial

SLOWEST_BPM, FASTEST_BPM = 30, 285  # the range that models and the baseline choose from
TOLERANCE = 0.04
FACTORS = (1, 2, 3, 1 / 2, 1 / 3)
# Leaving "no tempo" out of the octave errors would reward giving up. It counts as wrong by about
# the whole range of musical tempi.
NO_TEMPO_RATIO = 10


def is_close(ratio: Any) -> Any:
    """Rounded so that an error of exactly 4% passes, whatever floating point makes of it."""
    return np.round(abs(ratio - 1), 12) <= TOLERANCE


class TempoScorer(Scorer[float, float]):
    annotation = "tempo"
    form = TempoForm()
    item_metric = "accuracy1"
    headline = ("accuracy1", "accuracy2")
    lower_is_better = ("aoe1", "aoe2")
    conventions = {"tolerance": TOLERANCE, "no_tempo_ratio": NO_TEMPO_RATIO}

    def outcome(self, reference: float, prediction: float) -> dict[str, float]:
        if not (0 < reference < math.inf and 0 <= prediction < math.inf):
            raise InputError(f"Cannot score a tempo of {prediction} against {reference} BPM.")
        ratio = prediction / reference if prediction else NO_TEMPO_RATIO
        hits = [is_close(ratio / factor) for factor in FACTORS]
        octave_errors = [abs(math.log2(ratio / factor)) for factor in FACTORS]
        return {
            "accuracy1": hits[0],
            "accuracy2": any(hits),
            "accuracy0": prediction > 0 and round(prediction) == round(reference),
            "aoe1": octave_errors[0],
            "aoe2": min(octave_errors),
        }

    def trivial(self, references: Sequence[float]) -> Trivial[float]:
        tempi = np.array([bpm for bpm in references if bpm])
        candidates = range(SLOWEST_BPM, FASTEST_BPM + 1)
        best = max(candidates, key=lambda bpm: is_close(bpm / tempi).sum())
        return Trivial(f"always {best} BPM", lambda seconds: float(best))

    def facets(self, item: Item) -> dict[str, str | None]:
        return {"tempo range": self.classes_of(item.reference)[0], "genre": item.genre}

    def classes_of(self, reference: float) -> list[str]:
        slowest = int(reference // 30 * 30)
        return [f"{slowest:03} to {slowest + 30:03} BPM"]
