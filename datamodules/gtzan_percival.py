"""GTZAN with the tempi of Percival and Tzanetakis 2014, which are often half of `gtzan`'s."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from musicbench.datamodules.base import Entry
from musicbench.datamodules.gtzan import WITHOUT_RHYTHM, Gtzan
from musicbench.datamodules.rhythm import PERCIVAL_2014, TempoList


class GtzanPercival(Gtzan):
    name = "gtzan-percival"
    about = "GTZAN with Percival's tempi for 999 clips"
    folders = ("gtzan", *Gtzan.folders)  # type: ignore[assignment]
    readers = {}
    tempi = TempoList(
        "gtzan/percival2014/genres_tempos.mf",
        ("name", "bpm"),
        re.compile(r"(?:.*/)?([a-z]+\.\d{5})\.wav"),
        signature=(999, 94.92),
    )
    bibtex = f"{Gtzan.bibtex}\n{PERCIVAL_2014}"
    by_hand = tempi.directions("gtzan")

    @property
    def side_folder(self) -> Path:
        """The split lists and the artist index are `gtzan`'s, wherever it put them."""
        return super().side_folder.with_name(Gtzan.name)

    def required_files(self) -> list[Path]:
        return [*super().required_files(), self.find(self.tempi.name)]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        tempi = {row.id: row.tempo for row in self.tempi.read(self.find(self.tempi.name))}
        for entry in super().scan(files) if tempi else ():
            # A clip that a list cut short lacks is absent, which marks a result as partial.
            if entry.id in tempi or entry.id == WITHOUT_RHYTHM:
                facts = entry.facts | {"tempo": tempi.get(entry.id)}
                yield replace(entry, files={"audio": entry.files["audio"]}, facts=facts)
