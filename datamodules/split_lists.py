"""Splits that are published as one list each, with a line a track."""

import re
from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from musicbench.errors import BadFile, reading
from musicbench.formats.text import read_text

ID = re.compile(r"\d{6}")  # lines above the first that has one are titles and headers


class Line(NamedTuple):
    split: str
    cells: re.Match[str]


def read_split_lists(lists: Mapping[str, Path], line: re.Pattern[str]) -> dict[str, Line]:
    """By track, which is the pattern's first group. A list that is not there gives nothing."""
    tracks: dict[str, Line] = {}
    for split, path in lists.items():
        for cells in _lines(path, line) if path.is_file() else []:
            if (first := tracks.setdefault(cells[1], Line(split, cells))).split != split:
                raise BadFile(path, f"lists {cells[1]}, which is also in the {first.split} split.")
    return tracks


def _lines(path: Path, line: re.Pattern[str]) -> list[re.Match[str]]:
    with reading(path, "a list of tracks"):
        texts = (text.replace('"', "").strip(" \t,;|") for text in read_text(path).splitlines())
        lines = []
        for text in dropwhile(lambda text: not ID.search(text), filter(None, texts)):
            if not (cells := line.fullmatch(text)):
                raise ValueError(f"the line {text[:60]!r} is not one of its tracks")
            lines.append(cells)
        if not lines:
            raise ValueError("it lists none")
    return lines
