"""Numbers and names as people type them."""

import math
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

LARGEST_MEGABYTES = 256
LATEST_SECONDS = 30_000  # of a beat or a note; mir_eval's limit too

_PUNCTUATION = re.compile(r"(?<!\d)[\s_.,:()\[\]'-]|[\s_.,:()\[\]'-](?!\d)")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)
_NOT_A_WORD = re.compile(r"""["']?[-+−]?(\.?\d|(nan|n/a|inf(inity)?)\b)""", re.IGNORECASE)  # noqa: RUF001
_COLUMN_NAMES = re.compile(
    r"(?i)(\W*(time|beat|bpm|tempo|onset|offset|start|end|place|position|midi|pitch|hz|freq|velocity)\w*+)++\W*"
)


class NumberRows(NamedTuple):
    header: str
    """The line of words above the numbers, if any, in lower case."""
    rows: np.ndarray


def refuse_other_units(header: str) -> None:
    if unit := re.search(
        r"(?<![a-z])(ms|msec|milliseconds?|frames?|samples?|ticks?)(?![a-z])", header
    ):
        raise ValueError(f"its header gives times in {unit[0]}, and they must be in seconds")


def check_size(path: Path, megabytes: int | None = None) -> Path:
    limit = LARGEST_MEGABYTES if megabytes is None else megabytes
    if path.stat().st_size > limit << 20:
        raise ValueError(f"it is larger than the limit of {limit} MB")
    return path


def read_text(path: Path) -> str:
    return check_size(path).read_text("utf-8-sig")


def content_lines(text: str) -> list[str]:
    """Without empty lines and `#` comments. A spreadsheet's error only looks like one."""
    if error := _SPREADSHEET_ERROR.search(text):
        raise ValueError(f"it holds a spreadsheet's error, {error[0]}")
    return [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]


def plain(name: str) -> str:
    """Without case and punctuation: `Hip-Hop` is `hiphop`. But `C#` is not `C`, nor `1.5` `15`."""
    return _PUNCTUATION.sub("", composed(name.casefold())) or name


def composed(text: str) -> str:
    """With each accent in one spelling: macOS writes it as a character of its own."""
    return unicodedata.normalize("NFC", text)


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
    header, lines = lines[:first], lines[first:]
    if header and not lines and not _COLUMN_NAMES.fullmatch(header[-1]):
        raise ValueError(f"{header[-1][:30]!r} is not a number")
    body = "\n".join(lines).replace('"', "")
    if "," in body and "." not in body and ", " not in body:
        if any(_DECIMAL_COMMA.fullmatch(line) for line in lines):
            raise ValueError("its commas may be decimal commas or separators; use decimal points")
        if re.search(r"[;\t ]", body):
            body = body.replace(",", ".")
    rows = [line.split() for line in body.replace(",", " ").replace(";", " ").splitlines()]
    if header and _is_a_faulty_row(header[-1], len(rows[0]) if rows else 0):
        raise ValueError(f"{header[-1][:30]!r} is neither a header nor a line of numbers")
    return NumberRows(header[-1].lower() if header else "", _as_array(rows))


def _is_a_faulty_row(line: str, width: int) -> bool:
    """Whether a line that starts with no number is like those below it in all its other cells."""
    _, *rest = re.split(r"[,;\t]", line)
    by_pandas = [str(column) for column in range(len(rest))]
    return len(rest) + 1 == width and rest != by_pandas and all(map(_NOT_A_WORD.match, rest))


def _as_array(rows: list[list[str]]) -> np.ndarray:
    with suppress(ValueError):
        if np.isfinite(array := np.array(rows, dtype=float)).all():
            return array
    for row in rows:  # slowly, to name the fault
        if len([number(word) for word in row]) != len(rows[0]):
            break
    raise ValueError(
        f"{' '.join(row)[:30]!r} has {len(row)} numbers, the first line {len(rows[0])}"
    )
