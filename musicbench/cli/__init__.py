"""The command line. Each command calls the Python function of its name and prints the answer."""

import sys
from typing import Annotated

import typer

import musicbench
from musicbench.cli import caches, cluster, datasets, judging, running
from musicbench.cli.common import BAD_INPUT, FAILED
from musicbench.errors import Fault, InputError
from musicbench.process import take_over
from musicbench.progress import say

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(running.app)
app.add_typer(judging.app)
app.add_typer(cluster.app)
app.add_typer(datasets.app, name="data")
app.add_typer(caches.app, name="cache")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(musicbench.__version__)
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Benchmarks for music understanding."""


def main() -> None:
    take_over()
    try:
        app(prog_name="musicbench")
    except (InputError, Fault, OSError) as error:
        say(f"Error: {error}", "red")
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
