"""The song excerpts of the ISMIR 2004 tempo contest: 465 clips of 20 s.

File names repeat, so an id is the path within the release. Groups are artists, as far as the
folders and file names tell them.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from musicbench.audio.decode import AUDIO_SUFFIXES
from musicbench.datamodules.base import Entry, by_stem
from musicbench.datamodules.rhythm import GOUYON_2006, Listed, Row, TempoList

MIXED_FOLDERS = ("Classic", "Fado", "Songs", "greek", "more greek")


class Ismir2004Songs(Listed):
    name = "ismir2004-songs"
    about = "465 song excerpts of 20 s from the ISMIR 2004 tempo contest"
    size = 465
    group_unit = "artist"
    tempi = TempoList(
        "ismir2004songs/ismir2004/ismir2004_songs_tempos.mf",
        ("name", "bpm"),
        re.compile(r".*?ismir2004_songs/(.+/.+)\.wav"),
    )
    bibtex = GOUYON_2006
    by_hand = (
        "Unpack the song excerpts of http://mtg.upf.edu/ismir2004/contest/tempoContest/node6.html "
        f"into DIR/ismir2004-songs, with their folders. {tempi.directions(name)}"
    )

    def audio(self, files: Sequence[Path]) -> dict[str, Path]:
        ending_in = defaultdict(list)
        for file in files:
            if file.suffix.lower() in AUDIO_SUFFIXES:
                parts = _parts(file.with_suffix("").as_posix())
                for start in range(len(parts)):
                    ending_in[parts[start:]].append(file)
        return {
            row.id: path
            for row in self.tempi.read(self.find(self.tempi.name))
            for path in by_stem(ending_in[_parts(row.id)], re.compile(".+")).values()
        }

    def entry(self, row: Row, audio: Path) -> Entry:
        artist, *_, title = row.id.split("/")
        if artist in MIXED_FOLDERS:
            artist = title.partition(" - ")[0] if " - " in title else row.id
        return Entry(row.id, artist, {"audio": audio}, {"tempo": row.tempo})


def _parts(path: str) -> tuple[str, ...]:
    """Copies differ in how they spell the folder `20 sec`."""
    return tuple(re.sub(r"/20[ -]?sec/", "/20sec/", unicodedata.normalize("NFC", path)).split("/"))
