"""MAPS: classical pieces on seven software pianos and on a real one, recorded two ways.

The real piano's 60 recordings are the test set. Software recordings train unless their piece is
also played in the test set; those belong to no split. Groups are pieces.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from musicbench.datamodules.base import Dataset, Entry, by_stem, cached_notes
from musicbench.datamodules.download import Remote, zenodo_archives

# `chpn-p11-format0` is `chpn-p11` from another MIDI file.
RECORDING = re.compile(r"MAPS_MUS-(?P<piece>.+?)(?:-format0)?_(?P<piano>[A-Za-z0-9]+)")
REAL_PIANOS = ("ENSTDkAm", "ENSTDkCl")
RECORD = "https://zenodo.org/api/records/18160555"


class Maps(Dataset):
    name = "maps"
    about = "270 recordings of software and real pianos, with MIDI"
    size = 270
    group_unit = "piece"
    readers = {"notes": cached_notes}
    licence = "CC BY-NC-SA 2.0 FR"
    bibtex = """@article{emiya2010multipitch,
  author = {Valentin Emiya and Roland Badeau and Bertrand David},
  title = {Multipitch Estimation of Piano Sounds Using a New Probabilistic Spectral Smoothness
           Principle},
  journal = {IEEE Transactions on Audio, Speech, and Language Processing},
  year = {2010}
}"""
    remotes = {
        "ENSTDkCl": Remote(
            "ENSTDkCl.zip",
            f"{RECORD}/files/ENSTDkCl.zip/content",
            "72bbdf40eb7af69225755e165a0a0a08",
            holds_audio=True,
        )
    }

    def downloads(self) -> dict[str, Remote]:
        """The other pianos' archives are checked against the sums that the record publishes."""
        return zenodo_archives(RECORD) | self.remotes

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        audio = by_stem(files, RECORDING)
        # MIDI anywhere else may be somebody's transcriptions, which have the same names.
        beside_audio = {path.parent for path in audio.values()}
        in_place = [f for f in files if f.parent.name == "MUS" or f.parent in beside_audio]
        midi = by_stem(in_place, RECORDING, [".mid", ".midi"])
        present = midi | audio
        recordings = list(filter(None, map(RECORDING.fullmatch, present)))
        test_pieces = {each["piece"] for each in recordings if each["piano"] in REAL_PIANOS}
        for recording in recordings:
            stem, piece, piano = recording[0], recording["piece"], recording["piano"]
            paths = {
                "audio": audio.get(stem, present[stem].with_suffix(".wav")),
                "notes": midi.get(stem, present[stem].with_suffix(".mid")),
            }
            split = "test" if piano in REAL_PIANOS else None if piece in test_pieces else "train"
            yield Entry(stem, piece, paths, {"split": split, "piano": piano})
