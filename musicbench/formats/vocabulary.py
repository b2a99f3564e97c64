"""Working out, from a user's own tables, which columns and words are labels."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from statistics import median
from typing import NamedTuple

from musicbench.errors import InputError, some
from musicbench.formats.text import number, plain
from musicbench.progress import say

MEASURES = ("duration", "length", "seconds", "confidence", "score", "probability")
TICKS = {
    "1": 1,
    "1.0": 1,
    "true": 1,
    "yes": 1,
    "x": 1,
    "0": 0,
    "0.0": 0,
    "false": 0,
    "no": 0,
    "": 0,
}
ABBREVIATIONS = {
    **{"cel": "cello", "cla": "clarinet", "flu": "flute", "gac": "acoustic guitar"},
    **{"gel": "electric guitar", "org": "organ", "pia": "piano", "sax": "saxophone"},
    **{"tru": "trumpet", "vio": "violin", "voi": "voice", "hiphop": "hip hop"},
}


class Written(NamedTuple):
    """An item as its file has it. What is a label depends on the other items."""

    named: tuple[str, ...] | None
    cells: dict[str, str]


def tick_columns(references: Collection[Written], column: str) -> list[str]:
    """The references' labels, if each has a column of its own. Columns of text are notes."""
    cells = defaultdict(set)
    for name, cell in (pair for each in references for pair in each.cells.items()):
        cells[name].add(cell.lower())
    ticked = [name for name, values in cells.items() if values <= TICKS.keys()]
    if any(each.named is not None for each in references):
        if len([name for name in ticked if len(cells[name]) > 1]) > 1:
            raise InputError(
                f"The references have a column of labels, and also 0 or 1 for {some(ticked)}. "
                "Keep the one or the other."
            )
        return []
    unclear = [name for name in numeric_columns(references) if name not in (*ticked, *MEASURES)]
    if unclear or not ticked:
        raise InputError(
            f"The references need a column `{column}`, or 0 or 1 for each label"
            + (f"; {some(unclear)} holds other numbers." if unclear else ".")
        )
    say(f"The references' labels: {some(ticked, 20)}")
    return ticked


def vocabulary(
    references: Collection[Written],
    predictions: Collection[Written],
    ticked: Iterable[str],
    scored: Iterable[str],
    splits_at_spaces: bool,
) -> dict[str, str]:
    """Every label in use. Whether `gel voi` is one or two depends on what else is there."""
    certain: set[str] = set()
    unclear: set[str] = set()
    for written in (references, predictions):
        has_separators = any(len(each.named or ()) > 1 for each in written)
        for name in (name.lower() for each in written for name in each.named or ()):
            is_one = " " not in name or has_separators or not splits_at_spaces
            (certain if is_one else unclear).add(name)
    # The references' spellings come first: they enter the fingerprint.
    theirs = sorted({name.lower() for each in references for name in each.named or ()})
    words = [word for name in theirs for word in (name, *name.split())]
    known = by_plain_name([*ticked, *scored, *sorted(certain)])
    spellings = known | {k: v for k, v in by_plain_name([*ticked, *words]).items() if k in known}
    for name in sorted(unclear):
        if plain(name) not in spellings and not all(plain(w) in spellings for w in name.split()):
            raise InputError(
                f"'{name}' may be one label or several. Separate labels with semicolons, and "
                "join the words of one label with hyphens."
            )
    return spellings


def spelt_out(label: str) -> str:
    """A dataset's code for a label, in words."""
    return ABBREVIATIONS.get(label, label)


def by_plain_name(labels: Iterable[str]) -> dict[str, str]:
    """From a label's plain form to its first spelling."""
    return {plain(label): label for label in reversed(list(labels))}


def numeric_columns(written: Iterable[Written]) -> dict[str, list[float]]:
    columns = defaultdict(list)
    for name, cell in (pair for each in written for pair in each.cells.items()):
        with suppress(ValueError):
            columns[name].append(
                TICKS[cell.lower()] if cell and cell.lower() in TICKS else number(cell)
            )
    return {name: values for name, values in columns.items() if values}


def not_scores(columns: Mapping[str, Sequence[float]], labels: Iterable[str]) -> list[str]:
    """Of the columns that no reference names, those unlike the scores: a length, a year."""
    known = set(map(plain, labels))
    scores = [value for name, values in columns.items() if plain(name) in known for value in values]
    low, high = min(scores, default=0), max(scores, default=0)
    return [
        name
        for name, values in columns.items()
        if plain(name) not in known
        and (
            name in MEASURES or not scores or not 2 * low - high <= median(values) <= 2 * high - low
        )
    ]
