"""MusicNet: classical chamber music, with scores aligned to the recordings by machine.

The release's ten test recordings test. Groups are movements, some of which were recorded more than
once. Other movements of a test recording's work, by the same players, are in training.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from musicbench.arrays import cached_copy
from musicbench.datamodules.base import Dataset, Entry, by_stem
from musicbench.datamodules.download import Remote
from musicbench.errors import BadFile, reading, some
from musicbench.files import content_hash, digest
from musicbench.formats.midi import Notes, as_notes
from musicbench.formats.tables import read_table
from musicbench.formats.text import plain

RECORDING = re.compile(r"\d{4}")
TEST = ("1759", "1819", "2106", "2191", "2298", "2303", "2382", "2416", "2556", "2628")
METADATA = "musicnet_metadata.csv"
MOVEMENT = ("composer", "catalog_name", "movement")
COLUMNS = ("start_time", "end_time", "instrument", "note")
# From 1: piano, harpsichord, violin, viola, cello, bass, horn, oboe, bassoon, clarinet and flute.
INSTRUMENTS = (1, 7, 41, 42, 43, 44, 61, 69, 71, 72, 74)
LABEL_RATE = 44_100  # whatever the rate of a copy's audio
# The alignment can squeeze a note to nothing. It was played all the same, so it gets these 10 ms.
SQUEEZED_SAMPLES = 441
RECORD = "https://zenodo.org/records/5120004/files"


def label_notes(path: Path) -> Notes:
    """A recording's labels, read once: the release has a million rows."""

    def read() -> Notes:
        with reading(path, "MusicNet's labels"):
            if not (rows := _cells(path, COLUMNS)):
                raise ValueError("it has no notes")
            return np.sort(as_notes(map(_note, rows)), order=["onset", "pitch"])

    return cached_copy("notes", digest(content_hash(path), "musicnet, rule 1"), read)


def _cells(path: Path, columns: Sequence[str]) -> list[list[str]]:
    """Each row's cells under `columns`, however the header spells them."""
    rows = read_table(path, columns)
    headings = {plain(heading): heading for row in rows[:1] for heading in row}
    return [[row[headings[name]] for name in map(plain, columns)] for row in rows]


def _note(cells: Sequence[str]) -> tuple[float, ...]:
    start, end, instrument, pitch = map(_whole, cells, COLUMNS)
    if end < start:
        raise ValueError(f"the note at sample {start} ends before it starts")
    if instrument not in INSTRUMENTS:
        raise ValueError(f"instrument {instrument} is not in MusicNet, whose programs count from 1")
    if pitch > 127:
        raise ValueError(f"note {pitch} is not a MIDI pitch")
    end = end if end > start else start + SQUEEZED_SAMPLES
    return start / LABEL_RATE, end / LABEL_RATE, pitch, np.nan, instrument - 1


def _whole(cell: str, column: str) -> int:
    """Strict, since `1.500` may be seconds, or samples with a thousands separator."""
    if not (digits := re.fullmatch(r"(\d+)(\.0)?", cell)):
        unit = " of samples" if column.endswith("time") else ""
        raise ValueError(f"{column} {cell[:30]!r} must be a whole number{unit}, in digits alone")
    return int(digits[1])


class MusicNet(Dataset):
    name = "musicnet"
    about = "330 classical recordings with aligned notes and instruments (an 11 GB download)"
    size = 330
    group_unit = "movement"
    labels = {"notes": ("piano", "strings", "brass", "reed", "pipe")}
    readers = {"notes": label_notes}
    licence = "CC BY 4.0"
    bibtex = """@inproceedings{thickstun2017learning,
  author = {John Thickstun and Zaid Harchaoui and Sham M. Kakade},
  title = {Learning Features of Music from Scratch},
  booktitle = {International Conference on Learning Representations},
  year = {2017}
}"""
    remotes = {
        "metadata": Remote(
            METADATA, f"{RECORD}/{METADATA}?download=1", "1caef62cee9c875235e62aac368b49d8"
        ),
        "all": Remote(
            "musicnet.tar.gz",
            f"{RECORD}/musicnet.tar.gz?download=1",
            "844764911fa0d5b97c97da944a057590",
            holds_audio=True,
        ),
    }

    def required_files(self) -> list[Path]:
        return [self.find(METADATA)]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        audio = by_stem(_within(files, "data"), RECORDING)
        labels = by_stem(_within(files, "labels"), RECORDING, [".csv"])
        present = labels | audio
        for recording, movement in self._movements(sorted(present)).items():
            split = "test" if recording in TEST else "train"
            root = present[recording].parent.parent
            paths = {
                "audio": audio.get(recording, root / f"{split}_data" / f"{recording}.wav"),
                "notes": labels.get(recording, root / f"{split}_labels" / f"{recording}.csv"),
            }
            yield Entry(recording, movement, paths, {"split": split})

    def _movements(self, recordings: Sequence[str]) -> dict[str, str]:
        if not (index := self.find(METADATA)).is_file():
            # No benchmark runs without it, but a download must see that the audio is here.
            return {recording: recording for recording in recordings}
        rows = {name: " ".join(rest) for name, *rest in _cells(index, ("id", *MOVEMENT))}
        if lacking := [recording for recording in recordings if recording not in rows]:
            raise BadFile(index, f"has no row for {some(lacking)}.")
        return {recording: rows[recording] for recording in recordings}


def _within(files: Sequence[Path], kind: str) -> list[Path]:
    """Tables anywhere else may be somebody's transcriptions, which have the same names."""
    return [file for file in files if file.parent.name in (f"train_{kind}", f"test_{kind}")]
