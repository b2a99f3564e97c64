"""OpenMIC-2018: 20,000 clips of 10 s from the Free Music Archive, with 20 instruments.

Listeners were asked about only a few instruments of each clip. The likelihoods are `Y_true` of the
release's npz wherever its `Y_mask` is set: that file is made from the same table.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from musicbench.datamodules.base import Dataset, Entry, by_stem, within
from musicbench.datamodules.download import Remote
from musicbench.datamodules.split_lists import read_split_lists
from musicbench.errors import BadFile, reading, some
from musicbench.formats.partial_labels import PartialLabels
from musicbench.formats.tables import read_table
from musicbench.formats.text import number, read_text

INSTRUMENTS = tuple(
    name.replace("_", " ")
    for name in "accordion banjo bass cello clarinet cymbals drums flute guitar mallet_percussion "
    "mandolin organ piano saxophone synthesizer trombone trumpet ukulele violin voice".split()
)
CLIP = re.compile(r"(\d{6}_\d+)")  # the FMA track, and a place in it
LABELS = "openmic-2018-aggregated-labels.csv"
METADATA = "openmic-2018-metadata.csv"
SPLIT_LISTS = {"train": "split01_train.csv", "test": "split01_test.csv"}


def read_instruments(path: Path) -> dict[str, PartialLabels]:
    """By clip. Of two rows for one clip and instrument the last counts, as in the npz."""
    likelihoods: dict[str, dict[str, float]] = defaultdict(dict)
    with reading(path, "OpenMIC's labels"):
        for row in read_table(path, ["sample_key", "instrument", "relevance"]):
            clip, instrument = row["sample_key"], row["instrument"].lower().replace("_", " ")
            if not CLIP.fullmatch(clip) or instrument not in INSTRUMENTS:
                raise ValueError(f"{clip!r}, {instrument!r} is not a clip and an instrument")
            if not 0 <= (relevance := number(row["relevance"])) <= 1:
                raise ValueError(f"{clip} has the relevance {relevance:g}, not one from 0 to 1")
            likelihoods[clip][instrument] = relevance
    return {clip: PartialLabels(each) for clip, each in likelihoods.items()}


def read_vggish(path: Path) -> np.ndarray:
    """[10 frames, 128], from 0 to 255 as released."""
    with reading(path, "VGGish features"):
        features = np.array(json.loads(read_text(path))["features"], dtype=np.float32)
        if features.shape != (10, 128) or not ((features >= 0) & (features <= 255)).all():
            raise ValueError("they are not 10 rows of 128 values from 0 to 255")
    return features


def fma_track(clip: str) -> int:
    return int(clip[:6])


class OpenMic(Dataset):
    name = "openmic"
    about = "20,000 clips of 10 s, each labelled for a few of 20 instruments"
    folders = ("openmic-2018", "openmic-2018-v1.0.0")
    size = 20_000
    group_unit = "artist"
    labels = {"instruments": INSTRUMENTS}
    readers = {"vggish": read_vggish}
    licence = "CC BY 4.0"
    bibtex = """@inproceedings{humphrey2018openmic,
  author = {Eric Humphrey and Simon Durand and Brian McFee},
  title = {OpenMIC-2018: An Open Data-set for Multiple Instrument Recognition},
  booktitle = {International Society for Music Information Retrieval Conference},
  year = {2018}
}"""
    remotes = {
        "all": Remote(
            "openmic-2018-v1.0.0.tar.gz",
            "https://zenodo.org/record/1432913/files/openmic-2018-v1.0.0.tgz?download=1",
            "e4ccf187e2bb5ab2e115416e8aafe7f4",
            holds_audio=True,
        )
    }

    def required_files(self) -> list[Path]:
        return [self.find(name) for name in (LABELS, METADATA, *SPLIT_LISTS.values())]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        if not all(path.is_file() for path in self.required_files()):
            return
        instruments, artists = read_instruments(self.find(LABELS)), self._artists()
        if unlisted := sorted(instruments.keys() - artists.keys()):
            raise BadFile(
                self.find(METADATA), f"is damaged: it has no artist for {some(unlisted)}."
            )
        listed = read_split_lists({s: self.find(name) for s, name in SPLIT_LISTS.items()}, CLIP)
        audio = by_stem(files, CLIP)
        vggish = by_stem(within(files, r"vggish(/\d{3})?"), CLIP, [".json"])
        root = self.find(LABELS).parent
        # Only clips with labels, so that a table that is cut short makes a result partial.
        for clip, likelihoods in instruments.items():
            paths = {"audio": audio.get(clip) or root / f"audio/{clip[:3]}/{clip}.ogg"}
            if vggish:
                paths["vggish"] = vggish.get(clip) or root / f"vggish/{clip[:3]}/{clip}.json"
            split = listed[clip].split if clip in listed else None
            facts = {"split": split, "instruments": likelihoods}
            yield Entry(clip, artists[clip], paths, facts, recording=f"fma/{fma_track(clip)}")

    def _artists(self) -> dict[str, str]:
        path = self.find(METADATA)
        with reading(path, "OpenMIC's metadata"):
            rows = read_table(path, ["sample_key", "artist_id"])
            return {row["sample_key"]: f"artist {number(row['artist_id']):.0f}" for row in rows}
