"""LMD Tempo: 3,611 previews from the Lakh MIDI Dataset, a training set of Schreiber and Müller.

A track is in it if its MIDI file's tempo agreed with an estimate from the audio. Nobody checked
these tempi, so it is no test set.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from musicbench.datamodules.base import Entry, by_id
from musicbench.datamodules.rhythm import SCHREIBER_2018, Listed, Row, TempoList

MSD_ID = r"(TR[A-Z0-9]{16})"


class LmdTempo(Listed):
    name = "lmd-tempo"
    about = "3,611 previews from the Lakh MIDI Dataset, with unchecked tempi for training"
    folders = ("lmd_matched_mp3",)
    size = 3611
    tempi = TempoList(
        "lmd_tempo/schreiber2018/lmd_tempo.tsv", ("name", "bpm", "key", "genre"), re.compile(MSD_ID)
    )
    bibtex = SCHREIBER_2018
    by_hand = (
        "Unpack http://hog.ee.columbia.edu/craffel/lmd/lmd_matched_mp3.tar.gz into DIR/lmd-tempo. "
        f"{tempi.directions(name)}"
    )

    def audio(self, files: Sequence[Path]) -> dict[str, Path]:
        return by_id(files, MSD_ID)

    def entry(self, row: Row, audio: Path) -> Entry:
        genre = row.cells["genre"].lower()
        facts = {"tempo": row.tempo, "genre": None if genre in ("", "unknown") else genre}
        return Entry(row.id, row.id, {"audio": audio}, facts, recording=f"msd/{row.id}")
