"""From a seed to a score: a few bars of chords, bass, melody and drums in one of eight styles."""

import math
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from musicbench.datamodules.synth.sounds import TIMBRES
from musicbench.formats.key import TONICS

SECONDS = 12
SCALES = {"major": (0, 2, 4, 5, 7, 9, 11), "minor": (0, 2, 3, 5, 7, 8, 10)}
PROGRESSIONS = ((0, 3, 4, 0), (0, 5, 3, 4), (0, 4, 5, 3), (0, 0, 3, 4), (0, 1, 4, 0), (0, 3, 0, 4))


class Style(NamedTuple):
    """Each pattern is one bar in sixteenths: `x` strikes, `-` holds and `.` rests."""

    tempi: tuple[int, int]
    favourites: str
    bass: str
    chords: str
    kick: str
    snare: str
    hat: str
    swing: bool = False


# fmt: off
STYLES = {
    "ballad": Style((58, 92), "piano violin flute", "x-------x-------", "x--------------.",
                    "x.........x.....", "........x.......", "x...x...x...x..."),
    "bossa": Style((100, 150), "guitar flute", "x----.x-x----.x-", "x-.x-.x-..x-.x-.",
                   "x.....x.x.....x.", "x..x..x...x..x..", "x.x.x.x.x.x.x.x."),
    "march": Style((96, 132), "trumpet clarinet", "x-......x-......", "....x-......x-..",
                   "x.......x.......", "x..xx...x.xxx...", "................"),
    "reggae": Style((66, 104), "organ guitar", "x-.xx-..x-x-....", "..x...x...x...x.",
                    "....x.......x...", "....x.......x...", "x.xxx.x.x.xxx.x."),
    "rock": Style((100, 168), "guitar organ", "x-x-x-x-x-x-x-x-", "x----.x----.x--.",
                  "x.......x.x.....", "....x.......x...", "x.x.x.x.x.x.x.x."),
    "swing": Style((110, 196), "trumpet clarinet piano", "x--.x--.x--.x--.", "x-....x-........",
                   "x.......x.......", "..............x.", "x...x.x.x...x.x.", swing=True),
    "techno": Style((118, 146), "organ marimba", "..x-..x-..x-..x-", "x..x..x...x..x..",
                    "x...x...x...x...", "....x.......x...", "..x...x...x..xx."),
    "waltz": Style((84, 180), "violin piano", "x---........", "....x-..x-..",
                   "x...........", "....x...x...", "x...x...x..."),
}
# fmt: on
TAGS = ("drums", "fast", "major", "minor", "reverberant", "slow", "solo", "swung", "triple")


class Note(NamedTuple):
    onset: float
    offset: float
    pitch: int
    velocity: int
    instrument: str


@dataclass(frozen=True)
class Piece:
    seed: int
    style: str
    solo_piano: bool
    tempo: float
    key: str
    beats: list[tuple[float, int]]  # seconds, and place in the bar from 1
    notes: list[Note]
    drums: list[tuple[float, str, int]]  # seconds, drum, velocity
    reverb: float  # from 0 to 1

    @property
    def instruments(self) -> tuple[str, ...]:
        return tuple(sorted({note.instrument for note in self.notes}))

    @property
    def tags(self) -> tuple[str, ...]:
        applies = {
            "drums": bool(self.drums),
            "fast": self.tempo >= 140,
            "major": self.key.endswith("major"),
            "minor": self.key.endswith("minor"),
            "reverberant": self.reverb > 0.6,
            "slow": self.tempo < 95,
            "solo": len(self.instruments) == 1 and not self.drums,
            "swung": STYLES[self.style].swing,
            "triple": max(place for _, place in self.beats) == 3,
        }
        return tuple(tag for tag in TAGS if applies[tag])


def compose(seed: int, style_name: str, solo_piano: bool) -> Piece:
    random, style = Random(seed), STYLES[style_name]
    tempo = round(random.uniform(*style.tempi), 1)
    tonic, mode = random.randrange(12), random.choice(list(SCALES))
    progression = random.choice(PROGRESSIONS)
    band = _pick_band(random, style)
    players = dict.fromkeys(band, "piano") if solo_piano else band
    drums = [] if solo_piano or random.random() < 0.25 else ["kick", "snare", "hat"]
    registers = {"bass": 36, "chords": random.choice((48, 55)), "melody": random.choice((62, 70))}
    # Borrowed patterns blur the styles, so that no model tells them apart perfectly.
    patterns = {
        part: getattr(_relative(random, style) if random.random() < 0.25 else style, part)
        for part in ("bass", "chords", *drums)
    }
    steps, beat_seconds, start = len(style.bass), 60 / tempo, random.uniform(0.05, 0.5)
    looseness = random.uniform(0.005, 0.03)  # seconds off the grid
    # In half time each pattern spans two bars, which makes the tempo's octave hard to hear.
    stretch = 2 if random.random() < 0.2 else 1

    def time(step: int) -> float:
        beat, within = divmod(step / 4, 1)
        late = min(within, 1 - within) / 3 if style.swing else 0
        return start + (beat + within + late) * beat_seconds

    def pitch(degree: int, part: str) -> int:
        return registers[part] + (tonic + SCALES[mode][degree % 7] - registers[part]) % 12

    notes, hits, melody_degree = [], [], 0
    for bar in range(math.ceil(SECONDS / beat_seconds * 4 / steps / stretch)):
        root = progression[bar % len(progression)]
        patterns["melody"] = _melody_pattern(random, steps, style.swing)
        for part, pattern in patterns.items():
            for step, length in _strikes(pattern):
                at = (bar * steps + step) * stretch
                onset = round(time(at) + random.uniform(-looseness, looseness), 3)
                offset = max(onset + 0.04, time(at + length * stretch) - 0.025)
                offset = round(min(offset, SECONDS), 3)
                velocity = random.randint(45, 100) + 20 * (at % 4 == 0)
                if onset > SECONDS - 0.1 or random.random() < 0.06:
                    continue
                if part in drums:
                    hits.append((onset, part, velocity))
                    continue
                melody_degree += random.choice((-2, -1, -1, 1, 1, 2))
                degrees = {
                    "bass": [root + random.choice((0, 0, 4))],
                    "chords": [root, root + 2, root + 4],
                    "melody": [melody_degree if step % 4 else root + random.choice((0, 2, 4))],
                }[part]
                notes += [
                    Note(onset, offset, pitch(degree, part), velocity, players[part])
                    for degree in degrees
                ]
    times = (round(time(4 * beat), 4) for beat in range(math.ceil(SECONDS / beat_seconds)))
    beats = [(at, beat % (steps // 4) + 1) for beat, at in enumerate(times) if at < SECONDS]
    key = f"{TONICS[tonic]} {mode}"
    reverb = random.random()
    return Piece(seed, style_name, solo_piano, tempo, key, beats, _playable(notes), hits, reverb)


def _pick_band(random: Random, style: Style) -> dict[str, str]:
    choices = [*TIMBRES, *style.favourites.split()]
    backing = random.choice(choices)
    bass = random.choice(choices) if random.random() < 0.3 else backing
    return {"melody": random.choice(choices), "chords": backing, "bass": bass}


def _relative(random: Random, style: Style) -> Style:
    """Any style of the same metre."""
    return random.choice([other for other in STYLES.values() if len(other.bass) == len(style.bass)])


def _melody_pattern(random: Random, steps: int, swing: bool) -> str:
    beats = ("x---", "x---", "x-x-", "x-x-", "----", "..x-") + (() if swing else ("x--x", "x-xx"))
    return "".join(random.choice(beats) for _ in range(steps // 4))


def _strikes(pattern: str) -> list[tuple[int, int]]:
    """The step and length of each note of a pattern."""
    return [
        (step, len(pattern) - step - len(pattern[step + 1 :].lstrip("-")))
        for step, mark in enumerate(pattern)
        if mark == "x"
    ]


def _playable(notes: list[Note]) -> list[Note]:
    """Without notes that would strike a key which the same instrument is still holding."""
    kept = []
    free_from: dict[tuple[str, int], float] = {}
    for note in sorted(notes):
        if note.onset >= free_from.get((note.instrument, note.pitch), 0):
            kept.append(note)
            free_from[note.instrument, note.pitch] = note.offset
    return kept
