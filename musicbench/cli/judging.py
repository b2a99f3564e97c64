"""`score`, `compare`, `check` and `leaderboard`."""

import gc
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import musicbench
from musicbench.cli.common import FAILED, Data, Force, Json, Out, Project, print_json
from musicbench.reports import sections, terminal

app = typer.Typer()

CLOUD_CLIENTS = ("azure", "boto3", "google.auth", "google.cloud", "paramiko")


@app.command()
def score(
    benchmark: Annotated[
        str, Argument(help="Such as tempo/gtzan or tempo/gtzan@all; with --reference, a task.")
    ],
    predictions: Annotated[Path, Argument(help="A table, or a folder with one file an item.")],
    reference: Annotated[
        Path | None, Option(help="Your own annotations, in the same forms.")
    ] = None,
    data: Data = None,
    name: Annotated[str | None, Option(help="Store the result under this name.")] = None,
    out: Out = Path("results"),
    trained_on: Annotated[
        list[str] | None, Option(help="What the system trained on. Repeatable.")
    ] = None,
    overlap: Annotated[
        Literal["yes", "no", "unknown"], Option(help="Whether it trained on any test item.")
    ] = "unknown",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Score another program's output."""
    # mirdata imports smart_open, which imports every cloud's client that it can: a third of this
    # command's time. They are optional to it, and this process reads only local files.
    sys.modules.update(dict.fromkeys(CLOUD_CLIENTS))  # type: ignore[arg-type]
    _collect_less_garbage()
    result = musicbench.score(
        benchmark,
        predictions,
        reference=reference,
        data=data,
        name=name,
        out=out,
        trained_on=trained_on or [],
        overlap=overlap,
        force=force,
    )
    if as_json:
        print_json(result)
    else:
        terminal.show_results([result], every_metric=True)


@app.command()
def compare(
    a: Annotated[Path, Argument(help="One system's folder, such as results/old.")],
    b: Annotated[Path, Argument(help="The other's.")],
    as_json: Json = False,
) -> None:
    """Compare two systems, item by item."""
    comparisons = musicbench.compare(a, b)
    if as_json:
        print_json(comparisons)
    else:
        terminal.show_sections(sections.comparison_sections(comparisons))


@app.command()
def check(
    new: Annotated[Path, Argument(help="The folder of new results.")],
    baseline: Annotated[
        list[Path], Option(help="The folder of results to hold them to. Repeatable, for seeds.")
    ],
    tolerances: Annotated[Path | None, Option(help="A TOML file of tolerances and floors.")] = None,
    markdown: Annotated[Path | None, Option(help="Write a summary for a pull request.")] = None,
    junit: Annotated[Path | None, Option(help="Write JUnit XML.")] = None,
    as_json: Json = False,
) -> None:
    """Gate CI on results. Exits with 1 on a regression."""
    verdict = musicbench.check(
        new, baseline=baseline, tolerances=tolerances, markdown=markdown, junit=junit
    )
    if as_json:
        print_json(verdict)
    else:
        terminal.show_sections(sections.verdict_sections(verdict))
    raise typer.Exit(0 if verdict.passed else FAILED)


@app.command()
def leaderboard(
    folders: Annotated[list[Path] | None, Argument(help="Default: results.")] = None,
    html: Annotated[Path | None, Option(help="Write a page that works offline.")] = None,
    markdown: Annotated[Path | None, Option(help="Write Markdown tables.")] = None,
    csv: Annotated[Path | None, Option(help="Write one CSV table.")] = None,
    wandb: Annotated[bool, Option("--wandb", help="Log that table to W&B.")] = False,
    wandb_project: Project = None,
    as_json: Json = False,
) -> None:
    """Rank stored results."""
    _collect_less_garbage()
    ranking = musicbench.leaderboard(
        *folders or [],
        html=html,
        markdown=markdown,
        csv=csv,
        wandb=wandb,
        wandb_project=wandb_project,
    )
    if as_json:
        print_json(ranking)
    else:
        terminal.show_sections(sections.leaderboard_sections(ranking))


def _collect_less_garbage() -> None:
    """Reading thousands of files makes many small objects and no cycles. Searching is slow."""
    gc.set_threshold(200_000)
