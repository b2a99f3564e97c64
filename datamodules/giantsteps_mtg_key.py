"""GiantSteps MTG Key: 1,486 Beatport previews, the training set that goes with GiantSteps Key.

A track has a key if it was given exactly one, with the highest confidence: 1,159 do. The two sets
share no Beatport id.
"""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from musicbench.datamodules.base import Dataset, Entry, by_id
from musicbench.datamodules.download import Remote
from musicbench.datamodules.giantsteps_key import FARALDO_2017, LICENCE, PREVIEW
from musicbench.errors import BadFile, reading, some
from musicbench.formats.key import KeyForm
from musicbench.formats.tables import read_table

COMMIT = "fd7b8c584f7bd6d720d170c325a6d42c9bf75a6b"
RELEASE = f"giantsteps-mtg-key-dataset-{COMMIT}"
KEYS, METADATA = "annotations.txt", "beatport_metadata.txt"


class GiantStepsMtgKey(Dataset):
    name = "giantsteps-mtg-key"
    about = "1,486 previews of electronic dance music, 1,159 with one sure key, for training"
    folders = ("giantsteps-mtg-key-dataset", "giantsteps-mtg-key-dataset-master", RELEASE)
    size = 1486
    group_unit = "artist"
    licence = LICENCE
    bibtex = FARALDO_2017
    by_hand = (
        "Fetch the audio of https://github.com/GiantSteps/giantsteps-mtg-key-dataset, named "
        "<id>.LOFI.mp3, into DIR/giantsteps-mtg-key."
    )
    remotes = {
        "annotations": Remote(
            f"{RELEASE}.zip",
            f"https://github.com/GiantSteps/giantsteps-mtg-key-dataset/archive/{COMMIT}.zip",
            "c754c3fabbc0bf275d399028e212fa2c9c6680084bd003e3a283ae7b3ea22996",
        )
    }

    def required_files(self) -> list[Path]:
        return [self.find(KEYS), self.find(METADATA)]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        table, metadata = self.required_files()
        if not (table.is_file() and metadata.is_file()):
            return
        with reading(table, "a table of keys"):
            keys = {
                int(row["id"]): _key(row) for row in read_table(table, ["id", "manual key", "c"])
            }
        with reading(metadata, "a table of artists"):
            artists = {
                int(row["id"]): row["artist"] for row in read_table(metadata, ["id", "artist"])
            }
        if unlisted := sorted(keys.keys() - artists.keys()):
            raise BadFile(metadata, f"is damaged: it has no line for {some(map(str, unlisted))}.")
        audio = by_id(files, PREVIEW)
        for number, key in keys.items():
            track, artist = f"{number}.LOFI", _first_artist(artists[number])
            paths = {"audio": audio.get(str(number), self.home / f"audio/{track}.mp3")}
            facts = {"split": "train", "key": key}
            yield Entry(track, artist or track, paths, facts, recording=f"beatport/{number}")


def _key(row: Mapping[str, str]) -> str | None:
    key, confidence = row["manual key"], row["c"]
    if confidence not in ("0", "1", "2"):
        raise ValueError(f"{row['id']} has the confidence {confidence!r}, not 0, 1 or 2")
    if confidence != "2" or "/" in key:
        return None
    if not (sure := KeyForm().from_text(key)):
        raise ValueError(f"{row['id']} has the highest confidence, but no key")
    return sure


def _first_artist(artists: str) -> str:
    return unicodedata.normalize("NFKC", artists.partition(",")[0]).strip().casefold()
