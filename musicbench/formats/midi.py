"""Notes, and MIDI files as the field reads them: with the sustain pedal applied."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pretty_midi

from musicbench.errors import reading
from musicbench.files import whole
from musicbench.formats.text import check_size

Notes = np.ndarray
"""An array of `NOTE`: seconds, MIDI pitch (fractions allowed), velocity (NaN if unknown), and the
General MIDI program from 0, or `DRUMS`. A press of the sustain pedal is a row too, with `PEDAL`."""
NOTE = np.dtype([(name, "f8") for name in ("onset", "offset", "pitch", "velocity", "program")])
DRUMS, PEDAL = 128, 129

# General MIDI's sixteen families of eight programs, and then the drums.
FAMILIES = (
    *("piano", "chromatic percussion", "organ", "guitar", "bass", "strings", "ensemble", "brass"),
    *("reed", "pipe", "synth lead", "synth pad", "synth effects", "ethnic", "percussive"),
    *("sound effects", "drums"),
)
FAMILY_SIZE = 8
LOWEST_KEY, KEYS = 21, 88  # of a piano
SUSTAIN_CONTROL = 64
# Events at the same time take effect in this order.
PEDAL_DOWN, PEDAL_UP, KEY_DOWN, KEY_UP = range(4)
MOST_NOTES, LARGEST_MIDI_MEGABYTES = 2_000_000, 16
TIMING_EVENTS = "set_tempo", "key_signature", "time_signature"

# Its own limit refuses our files from 2.8 hours on. This is 4 hours at 120 BPM and 960 to a beat.
pretty_midi.pretty_midi.MAX_TICK = max(pretty_midi.pretty_midi.MAX_TICK, 30_000_000)


class _Midi(pretty_midi.PrettyMIDI):
    def _load_tempo_changes(self, file: Any) -> None:
        """A tempo counts in whichever track it stands. pretty_midi heeds only the first."""
        if self.resolution <= 0:
            raise ValueError("it is timed in SMPTE frames; export it with beats and a tempo")
        events = [event for track in file.tracks for event in track]
        check_count(sum(event.type == "note_on" and event.velocity > 0 for event in events))
        tempi = sorted((each for each in events if each.type == "set_tempo"), key=lambda e: e.time)
        super()._load_tempo_changes(SimpleNamespace(tracks=[tempi]))
        for track in file.tracks[1:]:  # or it warns that they were not heeded
            track[:] = [event for event in track if event.type not in TIMING_EVENTS]


def check_count(count: int, unit: str = "notes") -> None:
    if count > MOST_NOTES:
        raise ValueError(f"it has {count:,} {unit}, and the limit is {MOST_NOTES:,}")


def as_notes(rows: Iterable[Sequence[float]]) -> Notes:
    """Notes from rows of (onset, offset, pitch, velocity), and perhaps a program: piano if not."""
    return np.array([(*row, 0)[:5] for row in rows], dtype=NOTE)


def pitched(notes: Notes) -> Notes:
    return notes[notes["program"] < DRUMS]


def families_of(notes: Notes) -> list[str]:
    programs = notes["program"][notes["program"] != PEDAL]
    return [FAMILIES[index] for index in np.unique(programs // FAMILY_SIZE).astype(int)]


def read_midi(path: Path) -> Notes:
    """All tracks in order of onset. Each track's pedal extends its notes."""
    with reading(path, "MIDI"):
        tracks = _Midi(str(check_size(path, LARGEST_MIDI_MEGABYTES))).instruments
    parts, presses = [], []
    for track in tracks:
        program = DRUMS if track.is_drum else track.program
        notes = as_notes((n.start, n.end, n.pitch, n.velocity, program) for n in track.notes)
        changes = [] if track.is_drum else track.control_changes
        pedal = [(c.time, c.value >= 64) for c in changes if c.number == SUSTAIN_CONTROL]
        parts.append(sustain(notes, pedal))
        presses += _presses(pedal, end=parts[-1]["offset"].max(initial=0))
    rows = as_notes((down, up, SUSTAIN_CONTROL, 127, PEDAL) for down, up in _joined(presses))
    return np.sort(np.concatenate([rows, *parts]), order=["onset", "pitch"])


def write_midi(notes: Notes, path: Path) -> None:
    """One track a program, timed to the millisecond. The pedal goes to the first."""
    midi = pretty_midi.PrettyMIDI(resolution=500, initial_tempo=120)
    for program in sorted({*notes["program"].astype(int).tolist()} - {PEDAL}) or [0]:
        name = "Drums" if program == DRUMS else pretty_midi.program_to_instrument_name(program)
        track = pretty_midi.Instrument(program % DRUMS, is_drum=program == DRUMS, name=name)
        track.notes = [
            pretty_midi.Note(round(velocity), round(pitch), onset, offset)
            for onset, offset, pitch, velocity, _ in notes[notes["program"] == program].tolist()
        ]
        midi.instruments.append(track)
    midi.instruments[0].control_changes = [
        pretty_midi.ControlChange(SUSTAIN_CONTROL, value, time)
        for down, up, *_ in notes[notes["program"] == PEDAL].tolist()
        for value, time in ((127, down), (0, up))
    ]
    with whole(path) as scratch:
        midi.write(str(scratch))


def _presses(pedal: Sequence[tuple[float, bool]], end: float) -> list[tuple[float, float]]:
    """From down to up. A pedal that is never lifted stays down until `end`."""
    edges: list[float] = []
    for time, is_down in [*pedal, (end, False)]:
        if is_down != len(edges) % 2:
            edges.append(time)
    return [(down, up) for down, up in zip(edges[::2], edges[1::2], strict=True) if up > down]


def _joined(spans: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    """Overlapping spans as one: a file may repeat the pedal in each hand's track."""
    joined: list[tuple[float, float]] = []
    for start, stop in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(stop, joined[-1][1])
        else:
            joined.append((start, stop))
    return joined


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
