"""`musicbench compare`, `check` and `leaderboard`: the commands that read stored results."""

from collections.abc import Sequence
from pathlib import Path

from musicbench.errors import InputError, some
from musicbench.files import PathLike, flattened, write_report
from musicbench.formats.tables import table_text
from musicbench.progress import say
from musicbench.reports.junit import as_junit
from musicbench.reports.markdown import as_markdown
from musicbench.reports.sections import leaderboard_sections, leaderboard_table, verdict_sections
from musicbench.reports.tracking import Tracker
from musicbench.results.board import Leaderboard, rank_results
from musicbench.results.collection import find_results
from musicbench.results.comparison import Comparison, compare_results
from musicbench.results.evidence import Evidence
from musicbench.results.gate import Verdict, gate


def compare(a: PathLike, b: PathLike) -> list[Comparison]:
    """Compare two systems' folders, item by item, on each benchmark that both have run.

    Raises:
        InputError: They share no benchmark, or have different fingerprints on one.
    """
    sides = find_results([a]), find_results([b])
    comparisons = compare_results(*sides)
    _refuse_nested(*sides, f"{a} and {b}")
    names = {each.result.benchmark for side in sides for each in side}
    if unshared := sorted(names - {each.benchmark for each in comparisons}):
        say(f"Not compared, since only one side has them: {some(unshared, 10)}")
    return comparisons


def check(
    new: PathLike,
    *,
    baseline: PathLike | Sequence[PathLike],
    tolerances: PathLike | None = None,
    markdown: PathLike | None = None,
    junit: PathLike | None = None,
) -> Verdict:
    """Test new results for a regression. The verdict is true if there is none.

    Args:
        new: A folder of results. Several results of one benchmark count as seeds.
        baseline: The same, or several such folders.
        tolerances: A TOML file of tolerances, floors and further metrics to gate.
        markdown: Write a summary for a pull request to this file.
        junit: Write JUnit XML to this file.

    Raises:
        InputError: A folder holds no results, or they or the tolerances cannot be used.
    """
    now, before = find_results([new]), find_results(flattened([baseline]))
    if not before:
        raise InputError("Give a baseline.")
    _refuse_nested(now, before, f"{new} and the baseline")
    verdict = gate(now, before, Path(tolerances).expanduser() if tolerances else None)
    if markdown:
        write_report(markdown, as_markdown(verdict_sections(verdict)))
    if junit:
        write_report(junit, as_junit(verdict))
    return verdict


def leaderboard(
    *folders: PathLike,
    html: PathLike | None = None,
    markdown: PathLike | None = None,
    csv: PathLike | None = None,
    wandb: bool = False,
    wandb_project: str | None = None,
) -> Leaderboard:
    """Rank every result below `folders`, by default `results`.

    Args:
        html: Write a self-contained page to this file.
        markdown: Write Markdown tables to this file.
        csv: Write one table of all benchmarks to this file.
        wandb: Log that table to W&B, online or offline as `run` does.
        wandb_project: The project to log it to. It implies `wandb`.
    """
    ranking = rank_results(find_results(flattened(folders) or ["results"]))
    if html:
        from musicbench.reports.page import as_page  # spares the other commands Jinja's import

        write_report(html, as_page(ranking))
    if markdown:
        write_report(markdown, as_markdown(leaderboard_sections(ranking)))
    if csv:
        write_report(csv, table_text(leaderboard_table(ranking)))
    if wandb or wandb_project:
        with Tracker(Path(), "leaderboard", "leaderboard", {}, wandb_project) as tracker:
            tracker.log_table("leaderboard", leaderboard_table(ranking))
    return ranking


def _refuse_nested(one: Sequence[Evidence], other: Sequence[Evidence], both: str) -> None:
    first, second = ({each.folder.resolve() for each in side} for side in (one, other))
    if first != second and first & second:
        raise InputError(f"{both} lie inside one another. Keep them apart.")
