"""`status`, and the options for devices and SLURM."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import musicbench
from musicbench.cli.common import FAILED, Json, print_json
from musicbench.reports import terminal
from musicbench.reports.sections import Section

app = typer.Typer()


def _in(panel: str, about: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=about, rich_help_panel=panel, **more)


Devices = Annotated[str, _in("Devices", "A count, or indices such as 0,2. auto: every GPU.")]
Precision = Annotated[str | None, _in("Devices", "Of training: 32, bf16-mixed or 16-mixed.")]
Strategy = Annotated[
    str, _in("Devices", "auto: a benchmark on each device. ddp: each on all. Or single_device.")
]
Slurm = Annotated[bool, _in("SLURM", "Submit a job for each benchmark and seed.", "--slurm")]
Partition = Annotated[str | None, _in("SLURM", "Default: the cluster's.")]
Gpus = Annotated[int | None, _in("SLURM", "For each job. Default: 1, if the partition has any.")]
Time = Annotated[str | None, _in("SLURM", "For each job, until it is requeued. Default: 4:00:00.")]
Account = Annotated[str | None, _in("SLURM", "The account to charge.")]
Sbatch = Annotated[
    list[str] | None, _in("SLURM", "Such as mem=64G. Repeatable.", metavar="OPTION=VALUE")
]


@app.command()
def status(
    folder: Annotated[Path | None, Argument(help="The run's --out. Default: results.")] = None,
    out: Annotated[Path, Option(hidden=True)] = Path("results"),
    as_json: Json = False,
) -> None:
    """Show what is queued, running, failed and done. Exits with 1 if any failed."""
    rows = musicbench.status(folder or out)
    (print_json if as_json else show_status)(rows)
    raise typer.Exit(FAILED if any(row.state == "failed" for row in rows) else 0)


def show_status(rows: Sequence[Any]) -> None:
    table = [
        {
            "name": row.name,
            "benchmark": row.benchmark,
            "seed": "" if row.seed is None else str(row.seed),
            "state": row.state,
            "job": row.job.id if row.job else "",
            "why": "" if row.state == "failed" else row.message,
        }
        for row in rows
    ]
    failures = [
        Section(
            f"{row.folder} failed: {row.message}",
            "\n".join([f"The end of {row.job.log}:", *row.last_lines]) if row.last_lines else "",
        )
        for row in rows
        if row.state == "failed"
    ]
    terminal.show_sections([Section("", "" if rows else "Nothing was run here.", table), *failures])
