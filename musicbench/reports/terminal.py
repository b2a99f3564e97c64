"""Tables for the terminal."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

if TYPE_CHECKING:  # `list` should not wait for NumPy
    from musicbench.results.record import Result
    from musicbench.scoring.bootstrap import Estimate

Rows = Sequence[Mapping[str, Any]]
MOST_FILES_LISTED = 20


def show(rows: Rows) -> None:
    """Print rows that share their keys. Cells are plain text, and fold where they do not fit."""
    if not rows:
        return
    columns = (Column(name, overflow="fold") for name in rows[0])
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row.values()))
    Console(width=None if Console().is_terminal else 120).print(table)


def show_results(results: Sequence["Result"]) -> None:
    """One block a result: its headline metrics, each beside the trivial baseline's."""
    rows = []
    for result in results:
        names = list(dict.fromkeys([result.primary, *result.headline]))
        metrics = [result.metrics[name] for name in names]
        trivial = [result.baseline.metrics[name] for name in names] if result.baseline else []
        about = [result.benchmark, f"  {result.model}, {result.items} items"]
        if result.caveats:
            about.append(f"  {', '.join(result.caveats)}")
        block = {
            "benchmark": about,
            "metric": names,
            "value": [f"{metric.value:.3f}" for metric in metrics],
            "95% interval": [interval(metric) for metric in metrics],
            "trivial": [f"{metric.value:.3f}" for metric in trivial],
        }
        rows.append({column: "\n".join(lines) for column, lines in block.items()})
    show(rows)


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


def interval(estimate: "Estimate") -> str:
    return "one group" if estimate.low is None else f"{estimate.low:.3f} to {estimate.high:.3f}"


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, dict):  # scores by label: the strongest few
        strongest = sorted(value, key=lambda label: -value[label])[:3]
        return ", ".join(f"{label} {value[label]:.2f}" for label in strongest)
    if isinstance(value, float):
        return f"{value:g}"
    return "none" if value is None else str(value)
