"""GuitarSet: six players accompany, and then solo over, the same 30 lead sheets.

The audio is the microphone's. The release has no split, so we hold out whole players. A group is
one player's two takes of a lead sheet. Splits share the lead sheets and the recording set-up.
"""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from musicbench.arrays import cached_copy
from musicbench.datamodules.base import Dataset, Entry, by_stem
from musicbench.datamodules.download import Remote
from musicbench.errors import reading
from musicbench.files import content_hash, digest
from musicbench.formats.midi import Notes
from musicbench.formats.notes import NoteForm
from musicbench.formats.text import read_text

TAKE = re.compile(r"0[0-5]_[A-Za-z]+[1-3]-\d+-[A-G][b#]?_(?:comp|solo)")
MICROPHONE = re.compile(f"{TAKE.pattern}_mic")
# The annotations with known faults are of players 02 and 04, so those two train.
HELD_OUT = {"03": "validation", "05": "test"}
GUITAR, STRINGS = 24, 6  # the program is MT3's choice
RECORD = "https://zenodo.org/record/3371780/files"


def guitar_notes(path: Path) -> Notes:
    """The notes of all strings. Pitches keep their fractions."""

    def read() -> Notes:
        with reading(path, "GuitarSet's JAMS"):
            kinds = [each["namespace"] for each in json.loads(read_text(path))["annotations"]]
            if (strings := kinds.count("note_midi")) != STRINGS:
                raise ValueError(f"it has notes for {strings} strings, not {STRINGS}")
        notes = NoteForm().read_reference(path)
        notes["program"] = GUITAR
        return np.sort(notes, order=["onset", "pitch"])

    return cached_copy("notes", digest(content_hash(path), "guitarset, rule 1"), read)


class GuitarSet(Dataset):
    name = "guitarset"
    about = "360 excerpts of acoustic guitar by six players, with the notes of each string"
    size = 360
    group_unit = "player and lead sheet"
    labels = {"notes": ("guitar",)}
    readers = {"notes": guitar_notes}
    licence = "MIT, according to mirdata"
    bibtex = """@inproceedings{xi2018guitarset,
  author = {Qingyang Xi and Rachel M. Bittner and Johan Pauwels and Xuzhou Ye and Juan P. Bello},
  title = {{GuitarSet}: A Dataset for Guitar Transcription},
  booktitle = {International Society for Music Information Retrieval Conference},
  year = {2018}
}"""
    remotes = {
        "annotations": Remote(
            "annotation.zip",
            f"{RECORD}/annotation.zip?download=1",
            "b39b78e63d3446f2e54ddb7a54df9b10",
            "annotation",
        ),
        "audio": Remote(
            "audio_mono-mic.zip",
            f"{RECORD}/audio_mono-mic.zip?download=1",
            "275966d6610ac34999b58426beb119c3",
            "audio_mono-mic",
            holds_audio=True,
        ),
    }

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        audio = {
            stem.removesuffix("_mic"): path for stem, path in by_stem(files, MICROPHONE).items()
        }
        # JAMS anywhere else may be somebody's transcriptions, which have the same names.
        beside_audio = {path.parent for path in audio.values()}
        in_place = [f for f in files if f.parent.name == "annotation" or f.parent in beside_audio]
        jams = by_stem(in_place, TAKE, [".jams"])
        for take in jams | audio:
            player, sheet, mode = take.split("_")
            paths = {
                "audio": audio.get(take, self.home / "audio_mono-mic" / f"{take}_mic.wav"),
                "notes": jams.get(take, self.home / "annotation" / f"{take}.jams"),
            }
            facts = {"split": HELD_OUT.get(player, "train"), "player": player, "mode": mode}
            yield Entry(take, f"{player}_{sheet}", paths, facts)
