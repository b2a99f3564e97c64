"""MAESTRO: 200 hours of competition piano performances with aligned MIDI, on its official split.

Groups are compositions. Version 3 drops six recordings of version 2 that have strings in them.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from musicbench.audio.decode import AUDIO_SUFFIXES
from musicbench.benchmark import SPLITS
from musicbench.datamodules.base import Dataset, Entry, by_lower_suffix, cached_notes
from musicbench.datamodules.download import Remote
from musicbench.errors import BadFile, reading
from musicbench.formats.tables import read_table

COLUMNS = ("canonical_composer", "canonical_title", "split", "midi_filename", "audio_filename")
RELEASES = "https://storage.googleapis.com/magentadata/datasets/maestro"


class Maestro(Dataset):
    name = "maestro"
    about = "Version 3: 1,276 piano performances with MIDI (a 108 GB download)"
    release = "maestro-v3.0.0"
    folders: tuple[str, ...] = (release, "maestro-v3")
    size = 1276
    group_unit = "composition"
    readers = {"notes": cached_notes}
    licence = "CC BY-NC-SA 4.0"
    bibtex = """@inproceedings{hawthorne2019enabling,
  author = {Curtis Hawthorne and Andriy Stasyuk and Adam Roberts and Ian Simon and
            Cheng-Zhi Anna Huang and Sander Dieleman and Erich Elsen and Jesse Engel and
            Douglas Eck},
  title = {Enabling Factorized Piano Music Modeling and Generation with the {MAESTRO} Dataset},
  booktitle = {International Conference on Learning Representations},
  year = {2019}
}"""
    remotes = {
        "all": Remote(
            f"{release}.zip",
            f"{RELEASES}/v3.0.0/{release}.zip",
            "6680fea5be2339ea15091a249fbd70e49551246ddbd5ca50f1b2352c08c95291",
            holds_audio=True,
        )
    }

    def required_files(self) -> list[Path]:
        table, records = self.find(f"{self.release}.csv"), self.find(f"{self.release}.json")
        return [records if records.is_file() and not table.is_file() else table]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        [index] = self.required_files()
        if not index.is_file():
            return
        present = by_lower_suffix(files)
        for composer, title, split, midi_name, audio_name in read_index(index):
            piece = Path(midi_name).stem
            if split.lower() not in SPLITS:
                raise BadFile(index, f"puts {piece} in '{split}', not in {' or '.join(SPLITS)}.")
            audio, midi = index.parent / audio_name, index.parent / midi_name
            formats = (audio.with_suffix(suffix) for suffix in AUDIO_SUFFIXES)
            paths = {"audio": next(filter(None, map(present.get, formats)), audio), "notes": midi}
            yield Entry(piece, f"{composer}: {title}", paths, {"split": split.lower()})


class MaestroV2(Maestro):
    name = "maestro-v2"
    about = "Version 2: 1,282 piano performances with MIDI (a download of over 100 GB)"
    release = "maestro-v2.0.0"
    folders = (release, "maestro")
    size = 1282
    remotes = {
        "all": Remote(
            f"{release}.zip",
            f"{RELEASES}/v2.0.0/{release}.zip",
            "7a6c23536ebcf3f50b1f00ac253886a7",
            holds_audio=True,
        )
    }


def read_index(path: Path) -> list[list[str]]:
    """The `COLUMNS` of each performance."""
    with reading(path, "MAESTRO's index"):
        rows = (
            json.loads(path.read_bytes()) if path.suffix == ".json" else read_table(path, COLUMNS)
        )
        if isinstance(rows, dict):  # version 3's JSON is column -> row number -> value
            return [[rows[column][number] for column in COLUMNS] for number in rows["split"]]
        return [[row[column] for column in COLUMNS] for row in rows]
