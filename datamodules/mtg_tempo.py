"""MTG Tempo: 1,159 Beatport previews of electronic dance music, with tempi for training.

Schreiber and Müller annotated this part of the GiantSteps MTG Key dataset. One track has no tempo.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from musicbench.datamodules.base import Entry, by_id
from musicbench.datamodules.rhythm import SCHREIBER_2018, Listed, Row, TempoList


class MtgTempo(Listed):
    name = "mtg-tempo"
    about = "1,159 previews of electronic dance music, with unchecked tempi for training"
    folders = ("giantsteps-mtg-tempo", "giantsteps-mtg-key", "giantsteps-mtg-key-dataset")
    size = 1159
    tempi = TempoList(
        "giantsteps_mtg_key/schreiber2018/giantsteps_mtg_tempo.tsv",
        ("name", "bpm", "key", "genre"),
        re.compile(r"(\d+)"),
    )
    bibtex = SCHREIBER_2018
    by_hand = (
        "Fetch the audio of https://github.com/GiantSteps/giantsteps-mtg-key-dataset, named "
        f"<id>.LOFI.mp3, into DIR/mtg-tempo. {tempi.directions(name)}"
    )

    def audio(self, files: Sequence[Path]) -> dict[str, Path]:
        return by_id(files, r"(\d+)(?:\.LOFI)?")

    def entry(self, row: Row, audio: Path) -> Entry:
        track = f"{row.id}.LOFI"
        facts = {"tempo": row.tempo, "genre": row.cells["genre"].lower() or None}
        return Entry(track, track, {"audio": audio}, facts, recording=f"beatport/{row.id}")
