"""Global tempo, in beats per minute. An estimate of 0 means "no tempo".

The metrics are those of Gouyon et al. 2006 and Schreiber, Urbano and Müller 2020:

- `accuracy1`: within 4% of the reference.
- `accuracy2`: within 4% of the reference times 1, 2, 3, 1/2 or 1/3.
- `accuracy0`: equal when both are rounded.
- `aoe1`: the absolute octave error, |log2(estimate / reference)|.
- `aoe2`: the smallest such error over those five factors.
"""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from musicbench.errors import BadFile, InputError, reading
from musicbench.scoring.scorer import Scorer, Trivial
from musicbench.scoring.tables import PREDICTIONS_TABLE, read_table, write_table

SLOWEST_BPM, FASTEST_BPM = 30, 285  # the range that models and the baseline choose from
TOLERANCE = 0.04
FACTORS = (1, 2, 3, 1 / 2, 1 / 3)
# Leaving "no tempo" out of the octave errors would reward giving up. It counts as wrong by about
# the whole range of musical tempi.
NO_TEMPO_RATIO = 10


class TempoScorer(Scorer[float, float]):
    annotation = "tempo"
    headline = ("accuracy1", "accuracy2")
    lower_is_better = ("aoe1", "aoe2")
    conventions = {"tolerance": TOLERANCE, "no_tempo_ratio": NO_TEMPO_RATIO}

    def outcome(self, reference: float, prediction: float) -> dict[str, float]:
        if not (0 < reference < math.inf and 0 <= prediction < math.inf):
            raise InputError(f"Cannot score a tempo of {prediction} against {reference} BPM.")
        ratio = prediction / reference if prediction else NO_TEMPO_RATIO
        # Rounded so that an error of exactly 4% passes, whatever floating point makes of it.
        hits = [round(abs(ratio / factor - 1), 12) <= TOLERANCE for factor in FACTORS]
        octave_errors = [abs(math.log2(ratio / factor)) for factor in FACTORS]
        return {
            "accuracy1": hits[0],
            "accuracy2": any(hits),
            "accuracy0": prediction > 0 and round(prediction) == round(reference),
            "aoe1": octave_errors[0],
            "aoe2": min(octave_errors),
        }

    def trivial(self, references: Sequence[float]) -> Trivial[float]:
        tempi = np.asarray(references)
        candidates = range(SLOWEST_BPM, FASTEST_BPM + 1)
        best = max(candidates, key=lambda bpm: (abs(bpm - tempi) <= TOLERANCE * tempi).sum())
        return Trivial(f"always {best} BPM", lambda seconds: float(best))

    def write(self, predictions: Mapping[str, float], folder: Path) -> None:
        rows = [{"id": item, "bpm": bpm} for item, bpm in predictions.items()]
        write_table(folder / PREDICTIONS_TABLE, rows)

    def read(self, folder: Path) -> dict[str, float]:
        rows = read_table(folder / PREDICTIONS_TABLE, ["id", "bpm"])
        return {row["id"]: float(row["bpm"]) for row in rows}

    def describe(self, prediction: float) -> dict[str, Any]:
        return {"bpm": prediction or None}


def read_tempo(path: Path) -> float:
    """A `.bpm` file: one tempo, or two and the weight of the first, of which the heavier counts."""
    with reading(path, "a tempo"):
        text = re.sub(r"#.*", "", path.read_text("utf-8-sig"))
        numbers = [float(word) for word in re.findall(r"[^\s,;]+", text)]
    match numbers:
        case [bpm] if 0 < bpm < math.inf:
            return bpm
        case [first, second, weight] if 0 <= weight <= 1 and 0 <= min(first, second) < math.inf:
            if 0 < (bpm := first if weight >= 0.5 else second) < math.inf:
                return bpm
    expected = "one positive tempo such as 120.5, or two tempi and a weight from 0 to 1"
    raise BadFile(path, f"holds {text.strip()[:40]!r}, but should hold {expected}.")
