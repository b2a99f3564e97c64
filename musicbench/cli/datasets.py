"""`data list`, `data download`, `data check` and `data audit`."""

from typing import Annotated

import typer

import musicbench
from musicbench.cli.common import FAILED, Data, Force, Json, print_json
from musicbench.reports import terminal
from musicbench.reports.audits import audit_sections

app = typer.Typer(help="List, download, check and audit datasets.", no_args_is_help=True)

Datasets = Annotated[list[str] | None, typer.Argument(help="Names of datasets.")]


@app.command("list")
def list_data(data: Data = None, as_json: Json = False) -> None:
    """Show each dataset, whether it is found, and how to get it."""
    (print_json if as_json else terminal.show_datasets)(musicbench.data.list(data))


@app.command()
def download(
    names: Datasets = None, data: Data = None, force: Force = False, as_json: Json = False
) -> None:
    """Fetch what is missing of some datasets. Run it again to resume."""
    rows = musicbench.data.download(*names or [], data=data, force=force)
    (print_json if as_json else terminal.show_datasets)(rows)


@app.command()
def check(names: Datasets = None, data: Data = None, as_json: Json = False) -> None:
    """Find missing and corrupt files. Exits with 1 if there are any."""
    rows = musicbench.data.check(*names or [], data=data)
    (print_json if as_json else terminal.show_inspections)(rows)
    raise typer.Exit(0 if all(row["ok"] for row in rows) else FAILED)


@app.command()
def audit(
    targets: Annotated[
        list[str] | None, typer.Argument(help="Benchmarks, tasks or datasets. Default: all found.")
    ] = None,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Look for leaks between a benchmark's splits, and score systems that hear nothing."""
    audits = musicbench.data.audit(*targets or [], data=data)
    if as_json:
        print_json(audits)
    else:
        terminal.show_sections([each for one in audits for each in audit_sections(one)])
