"""The Free Music Archive's tables of tracks and genres."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

from musicbench.errors import reading
from musicbench.files import content_hash
from musicbench.formats.tables import TITLE_LINES, read_table

COLUMNS = ("artist id", "set split", "set subset", "track genre_top", "track genres")
SPLIT_OF = {"training": "train", "validation": "validation", "test": "test"}


class FmaTrack(NamedTuple):
    artist: int
    split: str
    subset: str
    top_genre: str
    genre_ids: tuple[int, ...]


def read_genres(path: Path) -> dict[int, str]:
    with reading(path, "FMA's table of genres"):
        rows = read_table(path, ["genre_id", "title"])
        return {int(row["genre_id"]): row["title"].lower() for row in rows}


def read_tracks(path: Path) -> dict[int, FmaTrack]:
    """Read once: it takes seconds, and each FMA dataset asks for it from each of its folders."""
    return _read_tracks(path, content_hash(path))


@lru_cache(maxsize=1)
def _read_tracks(path: Path, content: str) -> dict[int, FmaTrack]:
    """As a stream: the file is 260 MB, mostly biographies."""
    tracks = {}
    with (
        reading(path, "FMA's table of tracks"),
        path.open(encoding="utf-8-sig", newline="") as stream,
        _long_cells(),
    ):
        header, separator = _header(stream)
        places = [header.index(column) for column in COLUMNS]
        for row in csv.reader(stream, delimiter=separator):
            if not any(map(str.strip, row)):
                continue
            if len(row) != len(header):
                raise ValueError(f"track {row[0][:30]} has {len(row)} cells, not {len(header)}")
            artist, split, subset, top_genre, genres = (row[at].strip().lower() for at in places)
            if split not in SPLIT_OF or subset not in ("small", "medium", "large"):
                raise ValueError(f"track {row[0]} has the split {split!r} and subset {subset!r}")
            genre_ids = tuple(json.loads(genres))
            tracks[int(row[0])] = FmaTrack(
                int(artist), SPLIT_OF[split], subset, top_genre, genre_ids
            )
    return tracks


def _header(stream: TextIO) -> tuple[list[str], str]:
    """Two lines name the columns, and a third holds only `track_id`. Also the separator."""
    above: list[str] = []
    for line in map(str.lower, islice(stream, TITLE_LINES)):
        if last := re.match(r'"?track_id"?([,;\t|])', line):
            names = zip(*csv.reader(above[-2:], delimiter=last[1]), strict=False)
            header = [" ".join(map(str.strip, name)) for name in names]
            if set(COLUMNS) <= set(header):
                return header, last[1]
        if re.search(r"\w", line):
            above.append(line)
    raise ValueError(f"it needs the release's three header lines, with {', '.join(COLUMNS)}")


@contextmanager
def _long_cells() -> Iterator[None]:
    limit = csv.field_size_limit(1 << 24)
    try:
        yield
    finally:
        csv.field_size_limit(limit)
