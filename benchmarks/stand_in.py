"""A synthetic stand-in for IRMAS, in its layout: python benchmarks/stand_in.py DATA

Solo clips of 3 s train, and mixtures of 5 to 20 s validate and test. Each part is played from its
own sampled sound font. On Debian:

    apt install fluidsynth fluid-soundfont-gm csound-soundfont timgm6mb-soundfont

As in IRMAS, cello, clarinet and flute are rare, and bass and drums play along without a label.
The music is frozen: any change needs a new version of `instruments/irmas@stand-in`.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pretty_midi
import soundfile

from musicbench.progress import in_threads

FONTS = Path("/usr/share/sounds/sf2")
RATE = 22_050
SCALES = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10)
BASSES, DRUM_KEYS = (32, 33, 34), (36, 42, 38, 42)


class Instrument(NamedTuple):
    programs: tuple[int, ...]  # in General MIDI
    lowest: int
    highest: int
    plays_chords: bool
    recordings: int  # in training, of three clips each
    songs: int  # of IRMAS's 208 test songs


INSTRUMENTS = {
    "cel": Instrument((42,), 36, 69, False, 12, 14),
    "cla": Instrument((71,), 52, 86, False, 10, 8),
    "flu": Instrument((73,), 60, 93, False, 16, 19),
    "gac": Instrument((24, 25), 40, 76, True, 80, 51),
    "gel": Instrument((26, 27, 29, 30), 40, 81, True, 120, 94),
    "org": Instrument((16, 17, 18), 43, 84, True, 50, 39),
    "pia": Instrument((0, 1), 36, 90, True, 110, 82),
    "sax": Instrument((64, 65, 66), 49, 80, False, 50, 38),
    "tru": Instrument((56, 59), 55, 82, False, 30, 28),
    "vio": Instrument((40,), 55, 93, False, 24, 18),
    "voi": Instrument((52, 53), 48, 77, False, 120, 127),
}
# The sound font, the folder, and the number of songs, of three excerpts each.
MIXTURES = (
    ("sf_GMbank.sf2", "IRMAS-ValidationData", 80),
    ("TimGM6mb.sf2", "IRMAS-TestingData-Part1/Part1", 200),
)


class Song:
    def __init__(self, name: str, font: str, seconds: float) -> None:
        self.random, self.font, self.seconds = Random(name), FONTS / font, seconds
        self.beat = 60 / self.random.uniform(70, 150)
        tonic, scale = self.random.randrange(12), self.random.choice(SCALES)
        self.keys = [key for key in range(24, 100) if (key - tonic) % 12 in scale]

    def part(self, instrument: Instrument) -> np.ndarray:
        random = self.random
        track = pretty_midi.Instrument(random.choice(instrument.programs))
        keys = [key for key in self.keys if instrument.lowest <= key <= instrument.highest]
        shape = (0, 2, 4) if instrument.plays_chords and random.random() < 0.6 else (0,)
        lengths = random.choice([(0.25, 0.5, 0.5, 1), (0.5, 1, 1), (1, 1, 2)])
        time, place = 0.0, random.randrange(len(keys))
        while time < self.seconds:
            length, force = random.choice(lengths) * self.beat, random.randint(55, 115)
            place = min(max(0, place + random.randint(-3, 3)), len(keys) - 1 - shape[-1])
            if time == 0 or random.random() > 0.08:
                end = time + length * random.uniform(0.7, 1)
                track.notes += [pretty_midi.Note(force, keys[place + i], time, end) for i in shape]
            time += length
        return self.played(track)

    def backing(self) -> np.ndarray:
        drums = pretty_midi.Instrument(0, is_drum=True)
        for step, time in enumerate(np.arange(0, self.seconds, self.beat / 2)):
            drums.notes.append(pretty_midi.Note(90, DRUM_KEYS[step % 4], time, time + 0.1))
        return self.played(drums) + self.part(Instrument(BASSES, 28, 48, False, 0, 0))

    def played(self, track: pretty_midi.Instrument) -> np.ndarray:
        """At an RMS of 1, in a room of its own."""
        track.control_changes.append(pretty_midi.ControlChange(91, self.random.randrange(100), 0))
        score = pretty_midi.PrettyMIDI()
        score.instruments.append(track)
        with TemporaryDirectory() as scratch:
            score.write(midi := f"{scratch}/part.mid")
            options = f"-niq -r {RATE} -O float -o synth.dynamic-sample-loading=1".split()
            command = ["fluidsynth", *options, "-F", wav := f"{scratch}/part.wav", self.font, midi]
            subprocess.run(command, check=True, capture_output=True)
            length = round(self.seconds * RATE)
            audio = soundfile.read(wav, length, fill_value=0)[0].mean(axis=1)
        if not audio.any():
            raise RuntimeError(f"{self.font} is silent on program {track.program}.")
        return audio / audio.std()


def save(path: Path, audio: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.8 * audio / abs(audio).max(), RATE)


def write_solos(home: Path, recording: tuple[int, str]) -> None:
    number, code = recording
    audio = Song(f"solo {number}", "FluidR3_GM.sf2", 9).part(INSTRUMENTS[code])
    for clip, samples in enumerate(np.split(audio, 3), start=1):
        save(home / "IRMAS-TrainingData" / code / f"[{code}][cla]{number:04}__{clip}.wav", samples)


def write_mixtures(folder: Path, font: str, number: int) -> None:
    name = f"{font.removesuffix('.sf2')} song {number}"
    random = Random(f"band of {name}")
    lengths = [random.uniform(5, 20) for _ in range(3)]
    song, band = Song(name, font, sum(lengths)), set()
    size = random.choice((1, 2, 2, 2, 3, 3))
    while len(band) < size:
        band.update(random.choices(list(INSTRUMENTS), [i.songs for i in INSTRUMENTS.values()]))
    parts = {c: song.part(INSTRUMENTS[c]) * 10 ** random.uniform(-0.45, 0) for c in sorted(band)}
    backing = song.backing() * random.uniform(0.15, 0.4) * (random.random() < 0.6)
    edges = (np.cumsum([0, *lengths]) * RATE).astype(int)
    for excerpt in (1, 2, 3):
        playing = sorted(random.sample(list(parts), max(1, size - (random.random() < 0.3))))
        mix = backing + sum(parts[code] for code in playing)
        save(folder / f"{name}-{excerpt}.wav", mix[edges[excerpt - 1] : edges[excerpt]])
        (folder / f"{name}-{excerpt}.txt").write_text("".join(f"{c}\t\n" for c in playing))


def main(home: Path) -> None:
    codes = [code for code, each in INSTRUMENTS.items() for _ in range(each.recordings)]
    in_threads(partial(write_solos, home), list(enumerate(codes)), "Solos")
    for font, folder, songs in MIXTURES:
        in_threads(partial(write_mixtures, home / folder, font), range(songs), folder)


if __name__ == "__main__":
    main(Path(sys.argv[1], "irmas-stand-in"))
