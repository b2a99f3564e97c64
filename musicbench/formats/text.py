"""Numbers and names as people type them."""

import math
import re
from pathlib import Path
from typing import NamedTuple

LARGEST_MEGABYTES = 256

_DECIMAL_COMMA = re.compile(r"-?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
_NOT_A_WORD = re.compile(r"""["']?[-+−]?(\.?\d|(nan|inf(inity)?)\b)""", re.IGNORECASE)  # noqa: RUF001


class NumberRows(NamedTuple):
    header: str
    """Any words above the numbers, in lower case."""
    rows: list[list[float]]


def check_size(path: Path) -> Path:
    if path.stat().st_size > LARGEST_MEGABYTES << 20:
        raise ValueError(f"it is larger than the limit of {LARGEST_MEGABYTES} MB")
    return path


def read_text(path: Path) -> str:
    return check_size(path).read_text("utf-8-sig")


def content_lines(text: str) -> list[str]:
    """Without empty lines and `#` comments."""
    return [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]


def plain(name: str) -> str:
    """Letters and digits alone, so that `Hip-Hop` is `hiphop`."""
    return "".join(filter(str.isalnum, name.casefold())) or name


def number(word: str) -> float:
    """One finite number, with a decimal point or a decimal comma."""
    try:
        value = float(word.replace(",", ".") if _DECIMAL_COMMA.fullmatch(word) else word)
    except ValueError:
        raise ValueError(f"{word[:30]!r} is not a number") from None
    if not math.isfinite(value):
        raise ValueError(f"{word!r} is not a finite number")
    return value


def number_rows(text: str) -> NumberRows:
    """Lines of numbers, all equally long, separated by spaces, tabs, commas or semicolons."""
    lines = [line for line in content_lines(text) if line.strip(",;")]
    first = next((i for i, line in enumerate(lines) if _NOT_A_WORD.match(line)), len(lines))
    header = [line.lstrip("# ") for line in text.splitlines() if line.startswith("#")]
    header, lines = header + lines[:first], lines[first:]
    if first and not lines and not re.search(r"\b(time|onset|beat|bpm|tempo)", header[-1].lower()):
        raise ValueError(f"{header[-1][:30]!r} is not a number")
    body = "\n".join(lines).replace('"', "")
    if "," in body and "." not in body and ", " not in body:
        if any(_DECIMAL_COMMA.fullmatch(line) for line in lines):
            raise ValueError("its commas may be decimal commas or separators; use decimal points")
        if re.search(r"[;\t ]", body):
            body = body.replace(",", ".")
    rows = [list(map(number, line.split())) for line in re.sub("[,;]", " ", body).splitlines()]
    for line, row in zip(lines, rows, strict=True):
        if len(row) != len(rows[0]):
            raise ValueError(f"{line[:30]!r} has {len(row)} numbers, the first line {len(rows[0])}")
    return NumberRows(" ".join(header).lower(), rows)
