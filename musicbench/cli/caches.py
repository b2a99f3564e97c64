"""`cache list` and `cache clear`."""

from typing import Annotated

import typer

import musicbench
from musicbench.cli.common import Json, print_json
from musicbench.progress import say
from musicbench.reports import terminal

app = typer.Typer(help="List and clear embeddings and decoded audio.", no_args_is_help=True)


@app.command("list")
def list_cache(as_json: Json = False) -> None:
    """Show what the cache holds, and how large each part is."""
    if not (rows := musicbench.cache.list()):
        say("The cache is empty.")
    (print_json if as_json else terminal.show)(rows)


@app.command()
def clear(
    names: Annotated[list[str] | None, typer.Argument(help="Keys, encoders, or `all`.")] = None,
    as_json: Json = False,
) -> None:
    """Delete parts of the cache. They are made again when they are needed."""
    (print_json if as_json else terminal.show)(musicbench.cache.clear(*names or []))
