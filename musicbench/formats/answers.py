"""Finding the answers in what a user hands over: a table, a folder of files, or one file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from musicbench.errors import BadFile
from musicbench.files import walk
from musicbench.formats.form import PREDICTIONS_FOLDER, PREDICTIONS_TABLE, TIMELINE_TABLE, Form
from musicbench.formats.tables import NoHeader, read_table
from musicbench.formats.text import composed, plain

ID_COLUMNS = ("id", "trackid", "item", "track", "file", "filename", "path", "audio", "clip", "name")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
# `song.beats.txt` is no tempo, whatever its last suffix says.
TELLING_SUFFIXES = (".bpm", ".tempo", ".beats", ".key", ".notes")
NOT_ITEMS = ("readme", "license", "licence")


@dataclass(frozen=True)
class Answer:
    name: str
    """The item, as the user spells it."""
    file: Path
    load: Callable[[], Any]
    """Deferred, so that a fault in an item that is not scored does not matter."""
    is_whole_file: bool = True
    group: str | None = None
    cells: Mapping[str, str] = field(default_factory=dict)
    """The rest of its row, if it comes from a table."""


def find_answers(path: Path, form: Form, id_columns: Sequence[str] = ID_COLUMNS) -> list[Answer]:
    if not path.exists():
        raise BadFile(path, "no such file or folder.")
    answers = _in_folder(path, form) if path.is_dir() else _in_file(path, form, id_columns)
    if not answers:
        suffixes = " ".join((*form.suffixes, ".txt", ".jams"))
        table = f", or a table with the columns id and {form.columns[0]}" if form.columns else ""
        raise BadFile(
            path, f"holds no items. Give a folder with one file an item ({suffixes}){table}."
        )
    return answers


def _in_folder(folder: Path, form: Form) -> list[Answer]:
    if (folder / "result.json").is_file():
        stored = folder / PREDICTIONS_TABLE
        return find_answers(stored if stored.is_file() else folder / PREDICTIONS_FOLDER, form)
    files = walk(folder)
    if items := [file for file in files if _holds_one_item(file, form)]:
        return [Answer(f.relative_to(folder).as_posix(), f, partial(form.read, f)) for f in items]
    tables = [file for file in files if file.suffix.lower() in TABLE_SUFFIXES]
    tables = [file for file in tables if not file.name.endswith(TIMELINE_TABLE)]
    return _in_file(tables[0], form) if len(tables) == 1 else []


def _holds_one_item(file: Path, form: Form) -> bool:
    stem, suffix = file.stem.lower(), file.suffix.lower()
    if suffix not in (*form.suffixes, ".txt", ".jams") or stem in NOT_ITEMS:
        return False
    return stem.endswith(form.suffixes) or not stem.endswith(TELLING_SUFFIXES)


def _in_file(file: Path, form: Form, id_columns: Sequence[str] = ID_COLUMNS) -> list[Answer]:
    suffix = file.suffix.lower()
    single = [Answer(file.name, file, partial(form.read, file))]
    if not form.columns or suffix in (*form.suffixes, ".jams"):
        return single
    try:
        rows = read_table(file, [id_columns])
    except NoHeader:
        if suffix == ".txt" and _reads(single[0]):
            return single
        rows = read_table(file, [(*id_columns, *form.columns)])  # pandas leaves its index unnamed
    column = _id_column(file, rows, id_columns)
    return [_from_row(file, row, column, form) for row in rows]


def _id_column(file: Path, rows: list[dict[str, str]], id_columns: Sequence[str]) -> str:
    """Mere row numbers are ids only if they are called so, and nothing else names the items."""
    header = rows[0] if rows else ["id"]
    found = [name for each in (*id_columns, "") for name in header if plain(name) == each]
    numberings = [[str(first + row) for row in range(len(rows))] for first in (0, 1)]
    naming = [name for name in found if [row[name] for row in rows] not in numberings]
    if not (usable := naming or list(filter(None, found))):
        raise NoHeader(file, "has no header line with a column id. Add one.")
    return usable[0]


def _reads(answer: Answer) -> bool:
    try:
        answer.load()
    except BadFile:
        return False
    return True


def _from_row(file: Path, row: dict[str, str], id_column: str, form: Form) -> Answer:
    name = row.pop(id_column)
    if not name:
        raise BadFile(file, f"has a row without an id: {', '.join(row.values())[:60]}")
    group = composed(row.pop("group", "")) or None
    return Answer(name, file, partial(form.from_row, row), False, group, row)
