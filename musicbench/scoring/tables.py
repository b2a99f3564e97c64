"""CSV tables, written safely and read as people save them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from musicbench.errors import BadFile, reading
from musicbench.files import whole

PREDICTIONS_TABLE = "predictions.csv"

# A spreadsheet would run text that starts like a formula. A leading apostrophe keeps it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    with whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(_guard, rows[0]))
        writer.writerows([_guard(row[column]) for column in rows[0]] for row in rows)


def read_table(path: Path, columns: Iterable[str]) -> list[dict[str, str]]:
    """The rows below the first line that names all `columns`, keyed in lower case.

    That line also settles the separator. Titles above it and empty rows are passed over.
    """
    needed = set(columns)
    with reading(path, "a UTF-8 table"):
        lines = io.StringIO(path.read_text("utf-8-sig")).readlines()
        for number, line in enumerate(lines, start=1):
            for separator in ",;\t|":
                header = [_clean(cell).lower() for cell in next(_cells([line], separator), [])]
                if needed <= set(header):
                    return _rows(path, header, _cells(lines[number:], separator), number)
    raise BadFile(path, f"has no header with the columns {', '.join(sorted(needed))}.")


def _cells(lines: list[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _rows(path: Path, header: list[str], reader: Any, header_line: int) -> list[dict[str, str]]:
    rows = []
    for raw in reader:
        cells = [_clean(cell) for cell in raw]
        if not any(cells):
            continue
        if len(cells) < len(header) - header.count("") or any(cells[len(header) :]):
            place = f"line {header_line + reader.line_num}"
            raise BadFile(path, f"{place} has {len(cells)} cells under {len(header)} columns.")
        rows.append(dict(zip(header, cells, strict=False)))
    return rows


def _guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _clean(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
