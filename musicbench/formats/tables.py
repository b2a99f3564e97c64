"""CSV tables, written safely and read as people save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from musicbench.errors import BadFile, reading
from musicbench.files import whole
from musicbench.formats.text import composed, plain, read_text

# A spreadsheet would run text that starts like a formula. A leading apostrophe keeps it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
TITLE_LINES = 50


class NoHeader(BadFile):
    """No line names the columns that are needed."""


def table_text(rows: Sequence[Mapping[str, Any]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_guard, rows[0]))
    writer.writerows([_guard(row[column]) for column in rows[0]] for row in rows)
    return stream.getvalue()


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    with whole(path) as scratch:
        scratch.write_text(table_text(rows), "utf-8")


def read_table(path: Path, columns: Sequence[str | Collection[str]]) -> list[dict[str, str]]:
    """The rows below the first line that names all `columns`, keyed in lower case.

    A column may be given as several names, of which any will do. The header line also settles the
    separator. Titles above it and empty rows are passed over.
    """
    needed = [[names] if isinstance(names, str) else list(names) for names in columns]
    with reading(path, "a UTF-8 table"):
        lines = io.StringIO(read_text(path)).readlines()
        for separators in (",;\t|", " "):  # spaces last: any title has them
            for number, line in enumerate(lines[:TITLE_LINES], start=1):
                for separator in separators:
                    header = [_heading(cell) for cell in next(_cells([line], separator), [])]
                    named = set(map(plain, header))
                    fits = separator != " " or not re.search(r"[,;\t|]", line)
                    if fits and len(header) > 1 and all(named & set(map(plain, n)) for n in needed):
                        return _rows(path, header, _cells(lines[number:], separator), number)
    wanted = ", ".join(names[0] for names in needed)
    raise NoHeader(path, f"has no header line with the columns {wanted}. Add one.")


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cells(lines: list[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _heading(cell: str) -> str:
    return composed(unguard(cell.lstrip("# ").strip()).lower())


def _rows(path: Path, header: list[str], reader: Any, header_line: int) -> list[dict[str, str]]:
    if repeated := [name for name, uses in Counter(header).items() if name and uses > 1]:
        raise BadFile(path, f"has two columns named '{repeated[0]}'.")
    named = max(index for index, name in enumerate(header) if name) + 1
    rows = []
    for raw in reader:
        cells = [unguard(cell.strip()) for cell in raw]
        if not any(cells):
            continue
        if len(cells) < named or any(cells[named:]):
            place = f"line {header_line + reader.line_num}"
            raise BadFile(path, f"{place} has {len(cells)} cells under {named} columns.")
        rows.append(dict(zip(header[:named], cells, strict=False)))
    return rows


def _guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
