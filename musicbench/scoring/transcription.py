"""Piano transcription, scored as `mir_eval` does: each piece whole, then the mean over pieces.

- `note_*`: the right pitch, with the onset within 50 ms.
- `note_offset_*`: also the offset, within 50 ms or 20% of the note's length.
- `note_offset_velocity_*`: also the velocity. Absent if either side has none.
- `frame_*`: which keys sound, every 10 ms.

- `pedal_*`, `pedal_offset_*`, `pedal_frame_*`: the same for presses of the sustain pedal, over the
  pieces that have any. Absent if no prediction has.
- `multi_instrument_*`: as in MT3 (Gardner et al. 2022), onset and offset within each General MIDI
  family, and drums by onset alone. `multi_instrument_flat_*` takes all pitched programs as one, and
  `multi_instrument_full_*` keeps each apart. Only where the references have several families.

Each comes as `_f1`, `_precision` and `_recall`. The first four leave out drums and instruments.
"""

from collections.abc import Sequence

import numpy as np

from musicbench.errors import InputError
from musicbench.formats.midi import DRUMS, FAMILY_SIZE, NOTE, PEDAL, Notes, as_notes, pitched
from musicbench.formats.notes import NoteForm, validated
from musicbench.scoring import matching
from musicbench.scoring.scorer import Outcomes, Scorer, Trivial, array_digest, weighted_mean

FRAMES_PER_SECOND = 100
PROGRAMS_AS_ONE = {"": FAMILY_SIZE, "_flat": DRUMS, "_full": 1}


class TranscriptionScorer(Scorer[Notes, Notes]):
    annotation = "notes"
    headline: tuple[str, ...] = ("note_f1", "note_offset_f1", "frame_f1")
    form = NoteForm()
    item_metric = "note_f1"
    conventions = {
        "onset_tolerance": matching.ONSET_TOLERANCE,
        "offset_tolerance": matching.OFFSET_TOLERANCE,
        "offset_ratio": matching.OFFSET_RATIO,
        "velocity_tolerance": matching.VELOCITY_TOLERANCE,
        "frames_per_second": FRAMES_PER_SECOND,
        "sustain_pedal": "extends references and predictions",
    }

    def __init__(self, labels: Sequence[str] = ()) -> None:
        """`labels` are the families that play. With none, it is a piano."""
        super().__init__(labels)
        if len(self.labels) > 1:
            self.headline += ("multi_instrument_f1",)

    def outcome(self, reference: Notes, prediction: Notes) -> dict[str, float]:
        both = validated(reference), validated(prediction)
        row = _note_scores(pitched(reference), pitched(prediction))
        if len(self.labels) > 1:
            return row | _instrument_scores(*both)
        true, said = (notes[notes["program"] == PEDAL] for notes in both)
        row |= _note_scores(true, said, "pedal", "pedal_frame", velocities=False)
        return row | {"reference_pedals": len(true), "predicted_pedals": len(said)}

    def summarise(self, outcomes: Outcomes, weights: np.ndarray) -> dict[str, np.ndarray]:
        metrics = super().summarise(
            {n: x for n, x in outcomes.items() if "pedal" not in n}, weights
        )
        if np.any(outcomes.get("predicted_pedals")):
            pedalled = weights * (outcomes["reference_pedals"] > 0)
            names = (name for name in outcomes if name.startswith("pedal"))
            metrics |= {name: weighted_mean(outcomes[name], pedalled) for name in names}
        return metrics

    def trivial(self, references: Sequence[Notes]) -> Trivial[Notes]:
        """The commonest key, struck over and over for the median length of a note."""
        if not len(notes := pitched(np.concatenate(references))):
            raise InputError("The references hold only drums. Transcription needs pitched notes.")
        pitch = int(np.bincount(notes["pitch"].round().astype(int)).argmax())
        length = max(0.05, round(float(np.median(notes["offset"] - notes["onset"])), 2))
        return Trivial(
            f"MIDI pitch {pitch} every {length} s",
            lambda seconds: as_notes(
                (onset, onset + length, pitch, 64) for onset in np.arange(0, seconds, length)
            ),
        )

    def length(self, reference: Notes) -> float:
        return reference["offset"].max(initial=0)

    def canonical(self, reference: Notes) -> str:
        return array_digest(np.stack([reference[field] for field in NOTE.names or ()]))


def _note_scores(
    reference: Notes,
    prediction: Notes,
    name: str = "note",
    frame: str = "frame",
    velocities: bool = True,
) -> dict[str, float]:
    candidates = matching.onset_candidates(reference, prediction)
    by_offset = matching.one_to_one(matching.agreeing_in_offset(reference, prediction, candidates))
    notes = len(reference), len(prediction)
    row = _scores(name, matching.one_to_one(candidates).shape[1], *notes)
    row |= _scores(f"{name}_offset", by_offset.shape[1], *notes)
    together = np.concatenate([reference, prediction])
    if velocities and np.isfinite(together["velocity"]).all():
        by_velocity = matching.agreeing_in_velocity(reference, prediction, by_offset)
        row |= _scores(f"{name}_offset_velocity", by_velocity.shape[1], *notes)
    cells = sounding_cells(reference), sounding_cells(prediction)
    return row | _scores(frame, sum(cells) - sounding_cells(together), *cells)


def _instrument_scores(reference: Notes, prediction: Notes) -> dict[str, float]:
    reference, prediction = (notes[notes["program"] != PEDAL] for notes in (reference, prediction))
    candidates = matching.onset_candidates(reference, prediction)
    is_drum = reference["program"][candidates[0]] == DRUMS
    in_tune = matching.agreeing_in_offset(reference, prediction, candidates[:, ~is_drum])
    pairs = np.hstack([candidates[:, is_drum], in_tune])
    row: dict[str, float] = {}
    for kind, size in PROGRAMS_AS_ONE.items():
        same = reference["program"][pairs[0]] // size == prediction["program"][pairs[1]] // size
        hits = matching.one_to_one(pairs[:, same]).shape[1]
        row |= _scores(f"multi_instrument{kind}", hits, len(reference), len(prediction))
    return row


def sounding_cells(notes: Notes) -> int:
    """How many cells of the piano roll are on, counted without drawing it."""
    # With the keys' rows laid end to end, this is the length of a union of intervals on one line.
    row = notes["pitch"].round().astype(np.int64) << 40
    starts, ends = (
        row + np.round(notes[edge] * FRAMES_PER_SECOND).astype(np.int64)
        for edge in ("onset", "offset")
    )
    order = np.argsort(starts)
    starts, covered_to = starts[order], np.maximum.accumulate(ends[order])
    starts[1:] = np.maximum(starts[1:], covered_to[:-1])
    return int((covered_to - starts).sum())


def _scores(name: str, hits: int, in_reference: int, in_estimate: int) -> dict[str, float]:
    return {
        f"{name}_f1": 2 * hits / (in_reference + in_estimate) if hits else 0.0,
        f"{name}_precision": hits / in_estimate if hits else 0.0,
        f"{name}_recall": hits / in_reference if hits else 0.0,
    }
