"""What the tempo and beat datasets share: citations, and published lists of tempi."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from musicbench.datamodules.base import COMMERCIAL, Dataset, Entry
from musicbench.errors import BadFile, reading
from musicbench.formats.text import number, read_text

TEMPO_EVAL = "https://github.com/tempoeval/tempo_eval"
AS_MIRDATA_STATES = "CC BY-NC-SA 4.0 according to mirdata; the clips are commercial recordings"
GOUYON_2006 = """@article{gouyon2006experimental,
  author = {Fabien Gouyon and Anssi Klapuri and Simon Dixon and Miguel Alonso and
            George Tzanetakis and Christian Uhle and Pedro Cano},
  title = {An Experimental Comparison of Audio Tempo Induction Algorithms},
  journal = {IEEE Transactions on Audio, Speech, and Language Processing},
  year = {2006}
}"""
PERCIVAL_2014 = """@article{percival2014streamlined,
  author = {Graham Percival and George Tzanetakis},
  title = {Streamlined Tempo Estimation Based on Autocorrelation and Cross-correlation With Pulses},
  journal = {IEEE/ACM Transactions on Audio, Speech, and Language Processing},
  year = {2014}
}"""
SCHREIBER_2018 = """@inproceedings{schreiber2018single,
  author = {Hendrik Schreiber and Meinard M{\\"u}ller},
  title = {A Single-Step Approach to Musical Tempo Estimation Using a Convolutional Neural Network},
  booktitle = {International Society for Music Information Retrieval Conference},
  year = {2018}
}"""


class Row(NamedTuple):
    """One line of a list."""

    id: str
    tempo: float | None
    cells: dict[str, str]


class TempoList(NamedTuple):
    """A published list with a line a track and no header."""

    source: str
    """Its place below `annotations/references` in the tempo_eval repository."""
    columns: tuple[str, ...]
    """`name` and `bpm` among them."""
    track: re.Pattern[str]
    """Fits a `name`. Its first group is the track's id."""
    separator: str = "\t"
    signature: tuple[int, float] | None = None
    """Its length and mean tempo, which tell it from other versions with the same file name."""

    @property
    def name(self) -> str:
        return self.source.rpartition("/")[2]

    def directions(self, folder: str) -> str:
        return f"Copy annotations/references/{self.source} from {TEMPO_EVAL} into DIR/{folder}."

    def read(self, path: Path) -> list[Row]:
        """Its rows, or none if the file is not there."""
        if not path.is_file():
            return []
        rows = read_rows(path, self.columns, self.track, self.separator)
        if self.signature and len(rows) >= self.signature[0]:
            length, expected = self.signature
            mean = fmean(row.tempo or 0 for row in rows)
            if len(rows) > length or abs(mean - expected) > 0.01:
                raise BadFile(
                    path,
                    f"is another version than {self.source}: it has {len(rows)} tempi with a mean "
                    f"of {mean:.2f}, not {length} with a mean of {expected:.2f}.",
                )
        return rows


def read_rows(
    path: Path, columns: Sequence[str], track: re.Pattern[str], separator: str = "\t"
) -> list[Row]:
    """See `TempoList`. A tempo of 0 says that the track has none."""
    rows: dict[str, Row] = {}
    with reading(path, "a list of tempi"):
        for line in read_text(path).splitlines():
            cells = [cell.strip().strip('"') for cell in line.split(separator)]
            if not any(cells) or line.startswith("# "):
                continue
            named = dict(zip(columns, cells, strict=False))
            fits = len(cells) >= len(columns) and not any(cells[len(columns) :])
            if not fits or not (found := track.fullmatch(named["name"])):
                expected = f"{', '.join(columns)}, separated by {separator!r}"
                raise ValueError(f"the line {line[:60]!r} does not hold {expected}")
            if (bpm := number(named["bpm"])) < 0:
                raise ValueError(f"{found[1]} has the tempo {bpm:g}")
            if rows.setdefault(found[1], Row(found[1], bpm or None, named)).tempo != (bpm or None):
                raise ValueError(f"{found[1]} has two tempi")
        if not rows:
            raise ValueError("it is empty")
    return list(rows.values())


class ByHand(Dataset):
    """A dataset of which nothing can be downloaded."""

    by_hand: str

    @property
    def how_to_get(self) -> str:
        return self.by_hand


class Listed(ByHand):
    """A dataset whose tracks and tempi are the lines of one list."""

    tempi: TempoList
    group_unit = "track"
    licence = COMMERCIAL

    @abstractmethod
    def audio(self, files: Sequence[Path]) -> dict[str, Path]:
        """The audio among these files, by id."""

    def entry(self, row: Row, audio: Path) -> Entry:
        return Entry(row.id, row.id, {"audio": audio}, {"tempo": row.tempo})

    def required_files(self) -> list[Path]:
        return [self.find(self.tempi.name)]

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        audio = self.audio(files)
        for row in self.tempi.read(self.find(self.tempi.name)):
            yield self.entry(row, audio.get(row.id, self.home / f"{row.id}.wav"))
