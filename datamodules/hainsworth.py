"""Hainsworth: 222 excerpts of about a minute in six genres, choral music among them.

`hainsworth` has the revised beats and tempi that mirdata reads. `hainsworth-original` has the
release's own tempi, which come from the mean interval between its beats.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from musicbench.datamodules.base import Entry, by_id, within
from musicbench.datamodules.rhythm import AS_MIRDATA_STATES, ByHand, Listed, Row, TempoList
from musicbench.formats.beats import BeatForm
from musicbench.formats.tempo import TempoForm

RELEASE_LIST = TempoList(
    "hainsworth/hainsworth2004/hainsworth.txt",
    tuple(
        "name artist title seconds style genre rubato difficulty division bpm beats bars".split()
    ),
    re.compile(r"(\d{3})\.wav"),
    separator="<sep>",
)
AUDIO_NAME = r"(?:hains|hainsworth_)?(\d{3})"


class Hainsworth(ByHand):
    name = "hainsworth"
    about = "222 excerpts of a minute in six genres, with revised beats and tempi"
    folders = ("hains", "hainsworth-original")
    size = 222
    group_unit = "track"  # the artists are in a list that may be absent, and groups must not vary
    readers = {"tempo": TempoForm().read_reference, "beats": BeatForm().read_reference}
    licence = AS_MIRDATA_STATES
    bibtex = """@article{hainsworth2004particle,
  author = {Stephen Hainsworth and Malcolm Macleod},
  title = {Particle Filtering Applied to Musical Tempo Tracking},
  journal = {EURASIP Journal on Advances in Signal Processing},
  year = {2004}
}"""
    by_hand = (
        "It has no public download. Put your copy into DIR/hainsworth as mirdata lays it out: "
        "audio/hains001.flac, annotations/beats/hains001.beats, annotations/tempo/hains001.bpm."
    )

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        audio = by_id(files, AUDIO_NAME)
        tempi = by_id(within(files, "annotations/tempo"), r"hains(\d{3})", suffixes=[".bpm"])
        beats = by_id(
            within(files, "annotations/beats"), r"hains(?:worth_)?(\d{3})", suffixes=[".beats"]
        )
        if not (tempi or beats):  # the audio alone may be there for `hainsworth-original`
            return
        genres = {row.id: _genre(row) for row in RELEASE_LIST.read(self.find(RELEASE_LIST.name))}
        for number in {*audio, *tempi, *beats}:
            track, usual = f"hains{number}", self.home / "H_1.0"
            paths = {
                "audio": audio.get(number, usual / f"audio/{track}.flac"),
                "tempo": tempi.get(number, usual / f"annotations/tempo/{track}.bpm"),
                "beats": beats.get(number, usual / f"annotations/beats/{track}.beats"),
            }
            facts = {"genre": genres.get(number)}
            yield Entry(track, track, paths, facts, recording=f"hainsworth/{number}")


class HainsworthOriginal(Listed):
    name = "hainsworth-original"
    about = "Hainsworth with the release's own tempi of 2004"
    folders = ("hains", "hainsworth")
    size = Hainsworth.size
    group_unit = "artist"
    tempi = RELEASE_LIST
    licence, bibtex = Hainsworth.licence, Hainsworth.bibtex
    by_hand = (
        "Put the audio, named 001.wav or hains001.flac and so on, into DIR/hainsworth "
        f"(see http://www.marsyas.info/tempo/). {tempi.directions('hainsworth')}"
    )

    def audio(self, files: Sequence[Path]) -> dict[str, Path]:
        return by_id(files, AUDIO_NAME)

    def entry(self, row: Row, audio: Path) -> Entry:
        track, facts = f"hains{row.id}", {"tempo": row.tempo, "genre": _genre(row)}
        artist = row.cells["artist"].casefold() or track
        return Entry(track, artist, {"audio": audio}, facts, recording=f"hainsworth/{row.id}")


def _genre(row: Row) -> str:
    return row.cells["genre"].lower()
