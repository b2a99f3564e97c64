"""Notes, and MIDI files as the field reads them: with the sustain pedal applied."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pretty_midi

from musicbench.errors import reading
from musicbench.files import whole
from musicbench.formats.text import check_size

Notes = np.ndarray
"""An array of `NOTE`: seconds, MIDI pitch (fractions allowed), and velocity (NaN if unknown)."""
NOTE = np.dtype([("onset", "f8"), ("offset", "f8"), ("pitch", "f8"), ("velocity", "f8")])

LOWEST_KEY, KEYS = 21, 88  # of a piano
SUSTAIN_CONTROL = 64
# Events at the same time take effect in this order.
PEDAL_DOWN, PEDAL_UP, KEY_DOWN, KEY_UP = range(4)


def as_notes(rows: Iterable[Sequence[float]]) -> Notes:
    """Notes from rows of (onset, offset, pitch, velocity)."""
    return np.array([tuple(row) for row in rows], dtype=NOTE)


def read_midi(path: Path) -> Notes:
    """The pitched notes of all tracks in order of onset, each extended by its track's pedal."""
    with reading(path, "MIDI"):
        tracks = pretty_midi.PrettyMIDI(str(check_size(path))).instruments
    parts = [
        sustain(
            as_notes((note.start, note.end, note.pitch, note.velocity) for note in track.notes),
            [(c.time, c.value >= 64) for c in track.control_changes if c.number == SUSTAIN_CONTROL],
        )
        for track in tracks
        if not track.is_drum
    ]
    return np.sort(np.concatenate([as_notes([]), *parts]), order=["onset", "pitch"])


def write_midi(notes: Notes, path: Path) -> None:
    """One piano track, timed to the millisecond."""
    piano = pretty_midi.Instrument(program=0, name="Piano")
    piano.notes = [
        pretty_midi.Note(round(velocity), round(pitch), onset, offset)
        for onset, offset, pitch, velocity in notes.tolist()
    ]
    midi = pretty_midi.PrettyMIDI(resolution=500, initial_tempo=120)
    midi.instruments.append(piano)
    with whole(path) as scratch:
        midi.write(str(scratch))


def sustain(notes: Notes, pedal: Sequence[tuple[float, bool]]) -> Notes:
    """Extend notes by the pedal's (time, is down) events, by the rule of Hawthorne et al. 2018.

    A key released under the pedal sounds until the pedal lifts or the key is struck again.
    """
    events = [(time, PEDAL_DOWN if down else PEDAL_UP, -1) for time, down in pedal]
    for kind, times in ((KEY_DOWN, notes["onset"]), (KEY_UP, notes["offset"])):
        events += [(time, kind, index) for index, time in enumerate(times.tolist())]
    events.sort()

    pitches, offsets = notes["pitch"].tolist(), notes["offset"].copy()
    held: set[int] = set()
    ringing: set[int] = set()  # released, and kept sounding by the pedal
    pedal_is_down = False
    for time, kind, index in events:
        ending = set()
        if kind == PEDAL_DOWN:
            pedal_is_down = True
        elif kind == PEDAL_UP:
            pedal_is_down, ending = False, set(ringing)
        elif kind == KEY_DOWN:
            if pedal_is_down:
                ending = {other for other in held | ringing if pitches[other] == pitches[index]}
            held.add(index)
        elif index in held:
            held.remove(index)
            if pedal_is_down:
                ringing.add(index)
        for other in ending:
            offsets[other] = time
        held -= ending
        ringing -= ending
    for index in ringing:
        offsets[index] = events[-1][0]

    extended = notes.copy()
    extended["offset"] = offsets
    return extended[extended["offset"] > extended["onset"]]
