"""Lines of numbers under a header that says which column is which."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from musicbench.formats.text import content_lines, number, refuse_other_units


@dataclass(frozen=True)
class Header:
    names: list[str]
    places: dict[str, int]
    """Each role's column."""
    separator: str | None
    below: list[str]

    def columns(self) -> dict[str, np.ndarray]:
        """By role. Other columns may hold anything."""
        refuse_other_units(" ".join(self.names))
        body = (line for line in content_lines("\n".join(self.below)) if line.strip(",;"))
        rows, last = [line.split(self.separator) for line in body], max(self.places.values())
        if any(len(row) <= last for row in rows):
            raise ValueError(f"a line has fewer cells than the header {', '.join(self.names)!r}")
        return {
            role: np.array([_cell(row[place], self.names[place]) for row in rows])
            for role, place in self.places.items()
        }


def find_header(
    text: str, roles: Mapping[str, str], suffice: Callable[[Collection[str]], bool]
) -> Header | None:
    """The first line above the numbers that names enough `roles`, each given by a pattern."""
    lines = text.splitlines()
    for index, line in enumerate(takewhile(lambda line: not line.strip()[:1].isdigit(), lines)):
        separator = next((each for each in ",;\t" if each in line), None)
        names = [name.strip(' "') for name in line.lstrip("# ").lower().split(separator)]
        places = {
            role: place
            for role, pattern in roles.items()
            for place, name in reversed(list(enumerate(names)))
            if re.match(pattern, name)
        }
        if suffice(places):
            return Header(names, places, separator, lines[index + 1 :])
    return None


def _cell(text: str, column: str) -> float:
    text = text.strip(' "')
    try:
        return (
            {"true": 1, "false": 0}[text.lower()]
            if text.isalpha() and "drum" in column
            else number(text)
        )
    except (KeyError, ValueError):
        raise ValueError(f"{text!r} in the column {column} is not a number") from None
