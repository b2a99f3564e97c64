"""Notes from MIDI, JAMS, or text lines of onset, offset, pitch and perhaps velocity."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from musicbench.formats.form import Form, Observation
from musicbench.formats.midi import Notes, as_notes, read_midi, write_midi
from musicbench.formats.text import number_rows


class NoteForm(Form[Notes]):
    what = "notes"
    suffixes = (".mid", ".midi", ".notes", ".lab", ".csv", ".tsv")
    item_suffix = ".mid"
    namespaces = ("note_midi", "note_hz")
    joins_annotations = True  # GuitarSet has one a string

    def from_file(self, path: Path) -> Notes:
        is_midi = path.suffix.lower() in (".mid", ".midi")
        return read_midi(path) if is_midi else super().from_file(path)

    def from_text(self, text: str) -> Notes:
        header, rows = number_rows(text)
        if not len(rows):
            return as_notes([])
        if rows.shape[1] not in (3, 4) or _names_another_order(header):
            raise ValueError("a line should hold onset, offset, pitch and perhaps velocity")
        table = np.column_stack([rows, np.full(len(rows), np.nan)])[:, :4]
        if _is_in_hertz(table[:, 2], header):
            table[:, 2] = _pitch(table[:, 2])
        return validated(as_notes(table.tolist()))

    def from_jams(self, observations: Sequence[Observation]) -> Notes:
        rows = []
        for each in observations:
            pitch = _pitch(each["value"]) if each["namespace"] == "note_hz" else each["value"]
            rows.append((each["time"], each["time"] + each["duration"], pitch, np.nan))
        return validated(as_notes(rows))

    def is_empty(self, value: Notes) -> bool:
        return not len(value)

    def describe(self, value: Notes) -> dict[str, Any]:
        return {"notes": len(value)}

    def brief(self, value: Notes) -> str:
        return f"{len(value)} notes"

    def write(self, values: Mapping[str, Notes], folder: Path) -> None:
        for item, notes in values.items():
            write_midi(notes, folder / f"{item}{self.item_suffix}")


def validated(notes: Notes) -> Notes:
    valid = (notes["onset"] >= 0) & (notes["offset"] > notes["onset"])
    valid &= np.isfinite(notes["offset"] + notes["pitch"])
    if not valid.all():
        note = notes[~valid][0].tolist()[:3]
        raise ValueError(
            f"the note {note} must be finite, start at 0 s or later, and end after that"
        )
    return notes


def _names_another_order(header: str) -> bool:
    """Columns are taken by position, so a header that says otherwise must not pass."""
    roles = "onset|start", "offset|end", "pitch|freq|hz|midi", "vel"
    names = re.split(r"[,;\t]" if re.search(r"[,;\t]", header) else " +", header.lstrip("# "))
    if not any(re.match(roles[0], name.strip()) for name in names):
        return False  # a title, not a header
    return not all(re.search(role, name) for role, name in zip(roles, names, strict=False))


def _pitch(hertz: Any) -> Any:
    if np.any(hertz <= 0):
        raise ValueError("a frequency must be above 0 Hz")
    return 69 + 12 * np.log2(hertz / 440)


def _is_in_hertz(values: np.ndarray, header: str) -> bool:
    """mir_eval's files give Hz and MAPS's give MIDI numbers, and both are called `.txt`."""
    if values.max() > 127 or re.search(r"hz|freq", header):
        return True
    if "midi" in header or (not (values % 1).any() and set(values) - {55, 110}):
        return False
    if (abs(_pitch(values) - _pitch(values).round()) < 0.1).all():
        return True
    raise ValueError(
        "its pitches may be Hz or MIDI numbers; add the header 'onset offset hz' or 'midi'"
    )
