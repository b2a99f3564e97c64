"""Piano transcription, scored as `mir_eval` does: each piece whole, then the mean over pieces.

- `note_*`: the right pitch, with the onset within 50 ms.
- `note_offset_*`: also the offset, within 50 ms or 20% of the note's length.
- `note_offset_velocity_*`: also the velocity. Absent if either side has none.
- `frame_*`: which keys sound, every 10 ms.

Each comes as `_f1`, `_precision` and `_recall`.
"""

from collections.abc import Sequence

import numpy as np

from musicbench.formats.midi import NOTE, Notes, as_notes
from musicbench.formats.notes import NoteForm, validated
from musicbench.scoring import matching
from musicbench.scoring.scorer import Scorer, Trivial, array_digest

FRAMES_PER_SECOND = 100


class TranscriptionScorer(Scorer[Notes, Notes]):
    annotation = "notes"
    headline = ("note_f1", "note_offset_f1", "frame_f1")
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

    def outcome(self, reference: Notes, prediction: Notes) -> dict[str, float]:
        candidates = matching.onset_candidates(validated(reference), validated(prediction))
        by_onset = matching.one_to_one(candidates)
        by_offset = matching.one_to_one(
            matching.agreeing_in_offset(reference, prediction, candidates)
        )
        by_velocity = None
        if np.isfinite(reference["velocity"]).all() and np.isfinite(prediction["velocity"]).all():
            by_velocity = matching.agreeing_in_velocity(reference, prediction, by_offset)
        notes = len(reference), len(prediction)
        cells = sounding_cells(reference), sounding_cells(prediction)
        shared_cells = sum(cells) - sounding_cells(np.concatenate([reference, prediction]))
        row = _scores("note", by_onset.shape[1], *notes)
        row |= _scores("note_offset", by_offset.shape[1], *notes)
        if by_velocity is not None:
            row |= _scores("note_offset_velocity", by_velocity.shape[1], *notes)
        return row | _scores("frame", shared_cells, *cells)

    def trivial(self, references: Sequence[Notes]) -> Trivial[Notes]:
        """The commonest key, struck over and over for the median length of a note."""
        notes = np.concatenate(references)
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
