"""Notes from MIDI, JAMS, or text lines of onset, offset, pitch and perhaps velocity."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from musicbench.formats.columns import find_header
from musicbench.formats.form import Adopted, Form, Observation
from musicbench.formats.midi import (
    DRUMS,
    FAMILIES,
    PEDAL,
    Notes,
    as_notes,
    check_count,
    families_of,
    read_midi,
    write_midi,
)
from musicbench.formats.text import LATEST_SECONDS, number_rows

ROLES = {
    "onset": "onset|start",
    "offset": "offset|end",
    "duration": "dur|length",
    "pitch": "pitch(?!.?bend)|note(.?num\\w*)?$|freq|hz|midi(?!.?(vel|prog|chan|track|file))",
    "velocity": "(midi.?)?vel",
    "program": "(midi.?)?program",
    "is_drum": "(is.?)?drums?$",
}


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
        check_count(text.count("\n"), "lines")
        header = find_header(text, ROLES, _describe_a_note)
        columns = header.columns() if header else _by_position(text)
        pitch_name = header.names[header.places["pitch"]] if header else ""
        if not len(onsets := columns["onset"]):
            return as_notes([])
        offsets = columns["offset"] if "offset" in columns else onsets + columns["duration"]
        pitches = columns["pitch"]
        pitches = _pitch(pitches) if _is_in_hertz(pitches, pitch_name) else pitches
        velocities = columns.get("velocity", np.full(len(onsets), np.nan))
        programs = columns.get("program", np.zeros(len(onsets)))
        programs = np.where(columns.get("is_drum", 0), DRUMS, programs)
        if not 0 <= pitches.min() <= pitches.max() < 128 and "midi" in pitch_name:
            raise ValueError("a MIDI pitch must be from 0 to 127")
        if not np.isin(programs, range(DRUMS + 1)).all():
            raise ValueError(
                f"a program must be a whole number from 0 to 127, or {DRUMS} for drums"
            )
        return validated(as_notes(zip(onsets, offsets, pitches, velocities, programs, strict=True)))

    def from_jams(self, observations: Sequence[Observation]) -> Notes:
        check_count(len(observations))
        rows = []
        for each in observations:
            pitch = _pitch(each["value"]) if each["namespace"] == "note_hz" else each["value"]
            rows.append((each["time"], each["time"] + each["duration"], pitch, np.nan))
        return validated(as_notes(rows))

    def is_empty(self, value: Notes) -> bool:
        return not families_of(value)

    def describe(self, value: Notes) -> dict[str, Any]:
        presses = int((value["program"] == PEDAL).sum())
        return {"notes": len(value) - presses, "pedals": presses, "instruments": families_of(value)}

    def brief(self, value: Notes) -> str:
        return f"{self.describe(value)['notes']} notes"

    def adopt(self, references: Mapping[str, Notes], predictions: Mapping[str, Notes]) -> Adopted:
        played = {family for notes in references.values() for family in families_of(notes)}
        # Predictions that are all piano say nothing of instruments.
        tells = any(families_of(notes) not in ([], ["piano"]) for notes in predictions.values())
        labels = tuple(family for family in FAMILIES if family in played and tells)
        return Adopted(labels, dict(references), dict(predictions))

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
    if notes["offset"].max(initial=0) > LATEST_SECONDS:
        raise ValueError(f"its times must be in seconds, up to the limit of {LATEST_SECONDS:,}")
    return notes


def _describe_a_note(roles: Collection[str]) -> bool:
    return "onset" in roles and "pitch" in roles and ("offset" in roles or "duration" in roles)


def _by_position(text: str) -> dict[str, np.ndarray]:
    header, rows = number_rows(text)
    if len(rows) and (rows.shape[1] not in (3, 4) or re.search(r"onset|duration", header)):
        raise ValueError("it should have the columns onset, offset, pitch and perhaps velocity")
    return {"onset": rows} | dict(
        zip(("onset", "offset", "pitch", "velocity"), rows.T, strict=False)
    )


def _pitch(hertz: Any) -> Any:
    if np.any(hertz <= 0):
        raise ValueError("a frequency must be above 0 Hz")
    return 69 + 12 * np.log2(hertz / 440)


def _is_in_hertz(values: np.ndarray, column_name: str) -> bool:
    """mir_eval's files give Hz and MAPS's give MIDI numbers, and both are called `.txt`."""
    if "midi" in column_name:
        return False
    if values.max() > 127 or re.search(r"hz|freq", column_name):
        return True
    if not (values % 1).any() and set(values) - {55, 110}:
        return False
    if (abs(_pitch(values) - _pitch(values).round()) < 0.1).all():
        return True
    raise ValueError(
        "its pitches may be Hz or MIDI numbers; add the header 'onset offset hz' or 'midi'"
    )
