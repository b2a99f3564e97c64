"""A paper's own tables, filled with the results of a run."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from musicbench.benchmark import PaperTable, benchmarks, suites
from musicbench.reports.sections import Section, figure

if TYPE_CHECKING:  # `list` should not wait for NumPy
    from musicbench.results.record import Result

REUSED = "* marks test tracks that also trained, with their seen labels."


def paper_tables(results: Sequence["Result"]) -> list[Section]:
    # A column names what trained, which a checkpoint from elsewhere need not match.
    by_name = {each.benchmark: each for each in results if "training_hash" in each.provenance}
    sections = []
    for table in (each for suite in suites().values() for each in suite.tables):
        for dataset, quoted in table.quoted.items():
            names = {heading: name.format(dataset) for heading, name in table.columns.items()}
            if found := {h: by_name[name] for h, name in names.items() if name in by_name}:
                sections.append(_filled(table, dataset, found, quoted))
    return sections


def _filled(
    table: PaperTable, dataset: str, found: Mapping[str, "Result"], quoted: list[list[str]]
) -> Section:
    rows = []
    for index, row in enumerate(table.rows):
        cells = {"test": row}
        for place, heading in enumerate(table.columns):
            cells[heading] = _cell(found[heading], table.metrics, row) if heading in found else ""
            if quoted:
                cells[f"{heading} (paper)"] = quoted[index][place]
        rows.append(cells)
    applies = dict.fromkeys(note for each in found.values() for note in each.caveats)
    caveats = [note for note in applies if note != "trained on test items"]  # the cells say where
    title = f"{table.title}: {dataset}" + (f" ({', '.join(caveats)})" if caveats else "")
    first = next(iter(found.values()))
    text = (
        f"{' / '.join(table.metrics) or 'Scores'} of {first.model} with label vectors from "
        f"{first.provenance['request'].get('words', 'nowhere')}, on {first.items:,} tracks."
    )
    is_marked = any("*" in cell for cells in rows for cell in cells.values())
    return Section(title, f"{text} {REUSED}" if is_marked else text, rows)


def _cell(result: "Result", metrics: Sequence[str], row: str) -> str:
    names = [f"{metric}/{row}" for metric in metrics] or [result.primary]
    if not all(name in result.metrics for name in names):
        return "no tracks"
    trained, tested = benchmarks()[result.benchmark].train[0].tracks, row.partition("-")[0]
    is_reused = result.overlap == "yes" and {*trained} & {*tested}
    return " / ".join(figure(result.metrics[name].value) for name in names) + "*" * bool(is_reused)
