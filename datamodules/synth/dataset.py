"""`synth`: 640 generated pieces of 12 s. It needs no download, and proves the pipeline only.

Labels come straight from the seeded scores. Audio is rendered into the cache when first needed.
Every piece has a seed of its own, so the splits share none. A fifth are for piano alone.
"""

import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import soundfile

from musicbench.datamodules.base import Dataset, Entry
from musicbench.datamodules.synth.compose import STYLES, TAGS, Piece, compose
from musicbench.datamodules.synth.render import render
from musicbench.datamodules.synth.sounds import SAMPLE_RATE, TIMBRES
from musicbench.files import PathLike, cache_folder, exclusively, whole
from musicbench.formats.midi import DRUMS, FAMILIES, FAMILY_SIZE, Notes, as_notes
from musicbench.progress import in_threads

VERSION = 1  # raise it, and the benchmarks' versions, with any change to the music or its sound
SPLIT_OF_PIECE = ["train"] * 400 + ["validation"] * 80 + ["test"] * 160
# In General MIDI.
PROGRAMS = {"piano": 0, "marimba": 12, "organ": 16, "guitar": 24, "violin": 40, "trumpet": 56}
PROGRAMS |= {"clarinet": 71, "flute": 73}
DRUM_KEYS, DRUM_SECONDS = {"kick": 36, "snare": 38, "hat": 42}, 0.05


@cache
def piece(number: int) -> Piece:
    return compose(number, list(STYLES)[number % len(STYLES)], solo_piano=number % 5 == 0)


def notes_of(score: Piece) -> Notes:
    notes = [(*note[:4], PROGRAMS[note.instrument]) for note in score.notes]
    hits = [
        (at, at + DRUM_SECONDS, DRUM_KEYS[drum], force, DRUMS) for at, drum, force in score.drums
    ]
    return as_notes(sorted(notes + hits))


def _lineups(band: Collection[str]) -> tuple[str, ...]:
    pairs = tuple(" and ".join(pair) for pair in combinations(band, 2))
    return pairs or tuple(f"solo {name}" for name in band)


class Synth(Dataset):
    name = "synth"
    about = "640 generated pieces of 12 s with labels for every task"
    size = len(SPLIT_OF_PIECE)
    group_unit = "piece"
    labels = {"instruments": tuple(TIMBRES), "genre": tuple(STYLES), "tags": TAGS}
    licence = "CC0 1.0"
    bibtex = "@misc{musicbench, title = {musicbench}, note = {The synth dataset, version 1}}"
    synthetic = built_in = True

    def __init__(self, data_home: PathLike | None = None) -> None:
        """It lives in the cache, whatever `data_home` is."""
        super().__init__(cache_folder() / f"synth-{VERSION}")

    @property
    def how_to_get(self) -> str:
        return "Built in: generated when first used"

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        for number, split in enumerate(SPLIT_OF_PIECE):
            score, name = piece(number), f"synth-{number:03}"
            facts = {
                "split": split,
                "solo_piano": score.solo_piano,
                "score": score,
                "instruments": score.instruments,
                "notes": notes_of(score),
                "beats": np.array(score.beats),
                "tempo": score.tempo,
                "key": score.key,
                "genre": score.style,
                "tags": score.tags,
            }
            yield Entry(name, name, {"audio": self.home / f"{name}.wav"}, facts)

    def prepare_audio(self) -> None:
        if self._absent():
            with exclusively(self.home):
                in_threads(_write_audio, self._absent(), "Generating synth")

    def _absent(self) -> list[Entry]:
        return [entry for entry in self.entries.values() if not entry.files["audio"].exists()]


class SynthEnsemble(Synth):
    name = "synth-ensemble"
    about = "The same pieces, with their notes told apart by instrument"
    labels = {"notes": tuple(FAMILIES[each // FAMILY_SIZE] for each in (*PROGRAMS.values(), DRUMS))}


class SynthLineups(Synth):
    """Tags whose parts are heard in other tags, so that an unseen one can be inferred."""

    name = "synth-lineups"
    about = "The same pieces, tagged with their solo instrument or each pair of instruments"
    labels = {
        "instruments": tuple(TIMBRES),
        "tags": (*_lineups(TIMBRES), *(f"solo {n}" for n in TIMBRES)),
    }

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        for entry in super().scan(files):
            tags = _lineups(entry.facts["instruments"])
            yield replace(entry, facts=entry.facts | {"tags": tags})


def _write_audio(entry: Entry) -> None:
    content = io.BytesIO()  # libsndfile would not say that the disk is full
    soundfile.write(content, render(entry.facts["score"]), SAMPLE_RATE, "PCM_16", format="WAV")
    with whole(entry.files["audio"]) as scratch:
        scratch.write_bytes(content.getbuffer())
