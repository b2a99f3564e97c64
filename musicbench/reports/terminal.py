"""Tables for the terminal."""

import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from musicbench.reports.sections import Section, estimate_cells, figure, interval, printable

if TYPE_CHECKING:  # `list` should not wait for NumPy
    from musicbench.results.record import Result

Rows = Sequence[Mapping[str, Any]]
MOST_FILES_LISTED = 20
STRONGEST = 5
GAP = 2  # between columns
UNBROKEN = re.compile(r"\S+ to [-+\d]\S+|\S+")


def show(rows: Rows) -> None:
    """Print rows that share their keys, as plain text. Prose wraps; words and intervals do not."""
    if not rows:
        return
    console = _console()
    cells = {name: [printable(_cell(row[name])) for row in rows] for name in rows[0]}
    narrowest = {
        name: min(max(map(len, UNBROKEN.findall("\n".join([name, *column])))), console.width // 2)
        for name, column in cells.items()
    }
    for names in _side_by_side(narrowest, console.width):
        widths = _widths({name: [name, *cells[name]] for name in names}, narrowest, console.width)
        columns = (Column(Text(name), overflow="fold", width=widths[name]) for name in names)
        table = Table(
            *columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False
        )
        for line in zip(*(cells[name] for name in names), strict=True):
            table.add_row(*map(Text, line))
        console.print(table)


def _side_by_side(narrowest: Mapping[str, int], width: int) -> list[list[str]]:
    """Columns that do not fit go on in a further table, after the one that names the rows."""
    key = "system" if "system" in narrowest else next(iter(narrowest))
    tables: list[list[str]] = [[]]
    for name in narrowest:
        if sum(narrowest[each] + GAP for each in (*tables[-1], name)) - GAP > width:
            tables.append([key] * (name != key))
        tables[-1].append(name)
    return tables


def _widths(
    cells: Mapping[str, list[str]], narrowest: Mapping[str, int], width: int
) -> dict[str, int]:
    """Narrow the widest column that can still wrap, until all fit."""
    widths = {name: max(map(cell_len, column)) for name, column in cells.items()}
    for _ in range(sum(widths.values()) + GAP * (len(widths) - 1) - width):
        widths[max(widths, key=lambda name: (widths[name] > narrowest[name], widths[name]))] -= 1
    return widths


def show_sections(sections: Sequence[Section]) -> None:
    for title, text, rows in sections:
        if title:
            _console().print(Text(printable(title), "bold"), soft_wrap=True)
        if text:
            _console().print(Text(printable(text)), soft_wrap=True)
        filled = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
        show([{name: row[name] for name in filled} for row in rows])
        print()


def show_results(results: Sequence["Result"], every_metric: bool = False) -> None:
    """One block a result: its headline metrics, each beside the trivial baseline's."""
    rows = []
    for result in results:
        others = [name for name in result.metrics if every_metric and "/" not in name]
        names = list(dict.fromkeys([result.primary, *result.headline, *others]))
        metrics = [result.metrics[name] for name in names]
        trivial = [result.baseline.metrics.get(name) for name in names]
        about = [result.benchmark, f"  {result.model}, {result.items} items"]
        if len({each.system for each in results}) > 1:
            about.insert(1, f"  {result.system}")
        if result.caveats:
            about.append(f"  {', '.join(result.caveats)}")
        block = {
            "benchmark": about,
            "metric": names,
            "value": [figure(metric.value) for metric in metrics],
            "95% interval": [interval(metric) for metric in metrics],
            "trivial": [figure(metric.value) if metric else "" for metric in trivial],
        }
        rows += [
            dict(zip(block, line, strict=True))
            for line in zip_longest(*block.values(), fillvalue="")
        ]
    show(rows)
    for result in results if every_metric else ():
        if result.by_label:
            print()
            show([{"label": name} | estimate_cells(row) for name, row in result.by_label.items()])
        for facet, slices in result.breakdowns.items():
            print()
            show(
                [
                    {facet: name, "items": each.items} | estimate_cells(each.metrics)
                    for name, each in slices.items()
                ]
            )


def show_catalogue(catalogue: Mapping[str, Rows]) -> None:
    for kind, rows in catalogue.items():
        heading = kind.removesuffix("s")
        show([{heading if key == "name" else key: row[key] for key in row} for row in rows])
        print()


def show_datasets(rows: Rows) -> None:
    show(
        [
            {"dataset": row["name"], "found": f"{row['tracks']} of {row['size']}"}
            | {"licence": row["licence"], "about": row["about"]}
            for row in rows
        ]
    )
    for row in rows:
        if row["problem"]:
            print(f"\n{row['problem']}")
    if wanting := [row for row in rows if row["tracks"] < row["size"]]:
        print("\nTo get the rest:")
        print("\n".join(f"  {row['name']}: {row['how_to_get']}" for row in wanting))


def show_inspections(rows: Rows) -> None:
    for row in rows:
        verdict = f"{len(row['missing'])} files missing, {len(row['corrupt'])} corrupt"
        absent = f"; {row['absent']} more tracks of the release are absent" if row["absent"] else ""
        print(f"{row['name']}: {row['tracks']} tracks, {verdict}{absent}")
        corrupt = [f"{path}: {problem}" for path, problem in row["corrupt"].items()]
        for kind, lines in (("missing", row["missing"]), ("corrupt", corrupt)):
            for line in lines[:MOST_FILES_LISTED]:
                print(f"  {kind}  {line}")
            if len(lines) > MOST_FILES_LISTED:
                print(f"  and {len(lines) - MOST_FILES_LISTED} more {kind}; --json lists all")
        if row["missing"] or row["absent"]:
            print(f"  To get what is missing: {row['how_to_get']}")


def _console() -> Console:
    return Console(width=None if Console().is_terminal else 140)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, dict):  # scores by label: the strongest few
        strongest = sorted(value, key=lambda label: -value[label])[:STRONGEST]
        return ", ".join(f"{label} {value[label]:.2f}" for label in strongest if value[label])
    if isinstance(value, float):
        return f"{value:g}"
    return "none" if value is None else str(value)
