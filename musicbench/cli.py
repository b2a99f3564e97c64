"""The command line. Each command calls the Python function of its name and prints the answer."""

import json
import logging
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import musicbench
from musicbench.errors import DownloadFailed, Incomplete, InputError
from musicbench.progress import say
from musicbench.reports import terminal

FAILED, BAD_INPUT = 1, 2

app = typer.Typer(
    help="Benchmarks for music understanding.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
data_app = typer.Typer(help="List, download and check datasets.", no_args_is_help=True)
app.add_typer(data_app, name="data")

Targets = Annotated[list[str] | None, Argument(help="Benchmarks, tasks or suites.")]
Datasets = Annotated[list[str] | None, Argument(help="Names of datasets.")]
Data = Annotated[
    Path | None, Option(help="The folder with one subfolder a dataset. Default: MUSICBENCH_DATA.")
]
Name = Annotated[str | None, Option(help="Names the results' folder and the W&B group.")]
Out = Annotated[Path, Option(help="Results go to OUT/NAME/TASK/DATASET.")]
Force = Annotated[bool, Option("--force", help="Do it again, and replace what is there.")]
Checkpoint = Annotated[Path, Option(help="The model.ckpt of a result.")]
Project = Annotated[
    str | None, Option(help="Log online to this W&B project. Default: WANDB_PROJECT, or offline.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(musicbench.__version__)
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    logging.basicConfig(level=logging.WARNING)  # before mirdata turns every library up to INFO


@app.command()
def run(
    targets: Targets = None,
    all: Annotated[
        bool, Option("--all", help="Every benchmark whose data is found; with no data, the demo.")
    ] = False,
    data: Data = None,
    model: Annotated[str | None, Option(help="Default: each task's own.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as lr=3e-4. Repeatable.")
    ] = None,
    name: Name = None,
    out: Out = Path("results"),
    quick: Annotated[bool, Option("--quick", help="Train briefly.")] = False,
    force: Force = False,
    wandb_project: Project = None,
    as_json: Json = False,
) -> None:
    """Train, test the epoch that validation chose, and store the results."""
    changes = dict(map(_split_setting, settings or []))
    _finish(
        lambda: musicbench.run(
            *targets or [],
            all=all,
            data=data,
            model=model,
            settings=changes,
            name=name,
            out=out,
            quick=quick,
            force=force,
            wandb_project=wandb_project,
        ),
        _print_json if as_json else terminal.show_results,
    )


@app.command("eval")
def evaluate(
    targets: Targets = None,
    *,
    checkpoint: Checkpoint,
    data: Data = None,
    name: Name = None,
    out: Out = Path("results"),
    force: Force = False,
    wandb_project: Project = None,
    as_json: Json = False,
) -> None:
    """Test a checkpoint, with no training."""
    _finish(
        lambda: musicbench.eval(
            *targets or [],
            checkpoint=checkpoint,
            data=data,
            name=name,
            out=out,
            force=force,
            wandb_project=wandb_project,
        ),
        _print_json if as_json else terminal.show_results,
    )


@app.command()
def predict(
    audio: Annotated[list[Path], Argument(help="Audio files or folders.")],
    checkpoint: Checkpoint,
    out: Annotated[
        Path | None,
        Option(help="Store the predictions here. MIDI goes to ./predictions by default."),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Apply a checkpoint to any audio: labels, a tempo or MIDI."""
    _finish(
        lambda: musicbench.predict(*audio, checkpoint=checkpoint, out=out, force=force),
        _print_json if as_json else terminal.show,
        code_if_incomplete=BAD_INPUT,
    )


@app.command("list")
def catalogue(as_json: Json = False) -> None:
    """Show the benchmarks, models and suites."""
    (_print_json if as_json else terminal.show_catalogue)(musicbench.list())


@data_app.command("list")
def list_data(data: Data = None, as_json: Json = False) -> None:
    """Show each dataset, whether it is found, and how to get it."""
    (_print_json if as_json else terminal.show_datasets)(musicbench.data.list(data))


@data_app.command()
def download(
    names: Datasets = None, data: Data = None, force: Force = False, as_json: Json = False
) -> None:
    """Fetch what is missing of some datasets. Run it again to resume."""
    rows = musicbench.data.download(*names or [], data=data, force=force)
    (_print_json if as_json else terminal.show_datasets)(rows)


@data_app.command()
def check(names: Datasets = None, data: Data = None, as_json: Json = False) -> None:
    """Find missing and corrupt files. Exits with 1 if there are any."""
    rows = musicbench.data.check(*names or [], data=data)
    (_print_json if as_json else terminal.show_inspections)(rows)
    raise typer.Exit(0 if all(row["ok"] for row in rows) else FAILED)


def main() -> None:
    try:
        app(prog_name="musicbench")
    except (InputError, DownloadFailed, OSError) as error:
        say(f"Error: {error}", "red")
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)


def _split_setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, such as lr=3e-4, not '{text}'.")
    return key.strip().replace("-", "_"), value.strip()


def _finish(
    work: Callable[[], Sequence[Any]],
    show: Callable[[Sequence[Any]], None],
    code_if_incomplete: int = FAILED,
) -> None:
    """Show what was done, even if some of it failed."""
    try:
        show(work())
    except Incomplete as incomplete:
        show(incomplete.results)
        say(str(incomplete), "red")
        raise typer.Exit(code_if_incomplete) from None


def _print_json(answer: Any) -> None:
    print(json.dumps(answer, indent=2, default=lambda record: record.model_dump(mode="json")))
