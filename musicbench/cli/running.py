"""`run`, `eval`, `predict` and `list`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from shlex import quote
from typing import Annotated, Any

import typer
from typer import Argument, Option

import musicbench
from musicbench.cli import cluster
from musicbench.cli.common import BAD_INPUT, FAILED, Data, Force, Json, Out, Project, print_json
from musicbench.errors import Incomplete, InputError
from musicbench.progress import console, say
from musicbench.reports import terminal
from musicbench.reports.paper_tables import paper_tables
from musicbench.reports.sections import suite_section

app = typer.Typer()

Targets = Annotated[list[str] | None, Argument(help="Benchmarks, tasks, suites or TOML files.")]
Name = Annotated[str | None, Option(help="Names the results' folder and the W&B group.")]
Degrade = Annotated[
    list[str] | None,
    Option(
        metavar="KIND=LEVEL",
        help="Also test on worse audio: mp3=64,32, opus, noise=10, lowpass, reverb, clipping, all.",
    ),
]
Code = Annotated[str | None, Option(help="Your own model or encoder, if a checkpoint needs it.")]
Checkpoint = Annotated[Path, Option(help="The model.ckpt of a result, or tempocnn's .h5.")]


@app.command()
def run(
    targets: Targets = None,
    all: Annotated[
        bool, Option("--all", help="Every benchmark whose data is found; with no data, the demo.")
    ] = False,
    data: Data = None,
    model: Annotated[
        str | None, Option(help="A name, or your own module:Class. Default: each task's own.")
    ] = None,
    encoder: Annotated[
        str | None,
        Option(help="Probe a Hugging Face model, HEAR module, X-ARES file or module:callable."),
    ] = None,
    trust_remote_code: Annotated[
        bool, Option("--trust-remote-code", help="Let a Hugging Face encoder run its own code.")
    ] = False,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as lr=3e-4. Repeatable.")
    ] = None,
    name: Name = None,
    out: Out = Path("results"),
    quick: Annotated[bool, Option("--quick", help="Train briefly.")] = False,
    degrade: Degrade = None,
    seed: Annotated[int | None, Option(help="The same as --set seed=N.")] = None,
    seeds: Annotated[int, Option(help="Repeat each benchmark with this many seeds.")] = 1,
    force: Force = False,
    wandb_project: Project = None,
    as_json: Json = False,
    devices: cluster.Devices = "auto",
    precision: cluster.Precision = None,
    strategy: cluster.Strategy = "auto",
    slurm: cluster.Slurm = False,
    partition: cluster.Partition = None,
    gpus: cluster.Gpus = None,
    time: cluster.Time = None,
    account: cluster.Account = None,
    sbatch: cluster.Sbatch = None,
) -> None:
    """Train, test the epoch that validation chose, and store the results."""
    request: dict[str, Any] = {
        "all": all,
        "data": data,
        "model": model,
        "encoder": encoder,
        "trust_remote_code": trust_remote_code,
        "settings": dict(map(_split_setting, settings or []))
        | ({} if seed is None else {"seed": seed}),
        "name": name,
        "out": out,
        "quick": quick,
        "degrade": degrade or (),
        "seeds": seeds,
        "devices": devices,
        "precision": precision,
        "strategy": strategy,
        "force": force,
        "wandb_project": wandb_project,
    }
    queue = {"partition": partition, "gpus": gpus, "time": time, "account": account}
    given: dict[str, Any] = {key: value for key, value in queue.items() if value is not None}
    if sbatch:
        pairs = (each.partition("=") for each in sbatch)
        given["sbatch"] = {key: value or True for key, _, value in pairs}
    if slurm:
        rows = musicbench.submit(*targets or [], **given, **request)
        (print_json if as_json else cluster.show_status)(rows)
        say(f"Follow them with: musicbench status {quote(str(out))}")
    elif given:
        raise InputError(f"--{next(iter(given))} needs --slurm. On this machine, use --devices.")
    else:
        show = print_json if as_json else _show_results
        _finish(lambda: musicbench.run(*targets or [], **request), show)


@app.command("eval")
def evaluate(
    targets: Targets = None,
    *,
    checkpoint: Annotated[
        list[Path], Option(help="A checkpoint, or a quoted pattern or folder of them. Repeatable.")
    ],
    code: Code = None,
    data: Data = None,
    name: Name = None,
    out: Out = Path("results"),
    degrade: Degrade = None,
    force: Force = False,
    wandb_project: Project = None,
    as_json: Json = False,
    devices: cluster.Devices = "auto",
    strategy: cluster.Strategy = "auto",
) -> None:
    """Test checkpoints, with no training."""
    _finish(
        lambda: musicbench.eval(
            *targets or [],
            checkpoint=checkpoint,
            code=code,
            data=data,
            name=name,
            out=out,
            degrade=degrade or (),
            devices=devices,
            strategy=strategy,
            force=force,
            wandb_project=wandb_project,
        ),
        print_json if as_json else _show_results,
    )


@app.command()
def predict(
    audio: Annotated[list[Path], Argument(help="Audio files or folders.")],
    checkpoint: Checkpoint,
    code: Code = None,
    task: Annotated[str | None, Option(help="`tempo`, for a beat checkpoint's tempo head.")] = None,
    labels: Annotated[
        str | None, Option(help='For zero-shot: any words to score, as "sea shanty,techno".')
    ] = None,
    query: Annotated[str | None, Option(help="For zero-shot: a text to rank the files by.")] = None,
    out: Annotated[
        Path | None,
        Option(help="Store the predictions here. MIDI and beats go to ./predictions by default."),
    ] = None,
    timeline: Annotated[
        bool | None,
        Option(
            help="Store the answer over time, such as a tempogram. Default: if anything is stored."
        ),
    ] = None,
    clicks: Annotated[
        bool, Option("--clicks", help="Store the audio with clicks on its beats.")
    ] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Apply a checkpoint to any audio: labels, a tempo, beats or MIDI."""
    _finish(
        lambda: musicbench.predict(
            *audio,
            checkpoint=checkpoint,
            code=code,
            task=task,
            labels=labels,
            query=query,
            out=out,
            timeline=timeline,
            clicks=clicks,
            force=force,
        ),
        print_json if as_json else terminal.show,
        code_if_incomplete=BAD_INPUT,
    )


@app.command("list")
def catalogue(as_json: Json = False) -> None:
    """Show the benchmarks, models and suites."""
    (print_json if as_json else terminal.show_catalogue)(musicbench.list())


def _show_results(results: Sequence[Any]) -> None:
    from musicbench.results.evidence import Evidence  # `list` should not wait for NumPy
    from musicbench.results.pooling import pool_suites
    from musicbench.results.seeds import Seeds, join_seeds

    joined = join_seeds(Evidence(each.folder) for each in results)
    results = [each.result for each in joined]
    terminal.show_results(results, every_metric=len(results) == 1)
    for each in joined:
        if isinstance(each, Seeds):
            print(f"{each.result.benchmark}: {each.result.primary} {each.by_seed}")
    for table in pool_suites([(each.result.system, each) for each in joined]):
        print()
        terminal.show_sections([suite_section(table)])
    if tables := paper_tables(results):
        print()
        terminal.show_sections(tables)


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
        results, incomplete = work(), None
    except Incomplete as error:
        results, incomplete = error.results, error
    if not console.quiet:  # of a team, only the leader speaks
        show(results)
    if incomplete:
        say(str(incomplete), "red")
        raise typer.Exit(code_if_incomplete)
