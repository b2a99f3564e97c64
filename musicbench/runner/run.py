"""`musicbench run`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from musicbench import __version__
from musicbench.benchmark import Benchmark
from musicbench.datamodules.base import Dataset
from musicbench.datamodules.locate import data_folder, datasets_to_test
from musicbench.errors import InputError, some, unknown
from musicbench.files import PathLike, digest
from musicbench.progress import say
from musicbench.registry import MODELS, TASKS, look_up
from musicbench.results.record import Result
from musicbench.results.store import NAME, Slot
from musicbench.runner import engine
from musicbench.runner.checkpoint import Card, classes_of
from musicbench.runner.job import Job, execute_all, with_degraded
from musicbench.runner.plan import make_plan
from musicbench.scoring.scorer import scorer_for
from musicbench.settings import Training, apply_settings, setting_names, shortened


def run(
    *targets: str,
    all: bool = False,
    data: PathLike | None = None,
    model: str | None = None,
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    out: PathLike = "results",
    quick: bool = False,
    degrade: str | Sequence[str] = (),
    force: bool = False,
    wandb_project: str | None = None,
) -> list[Result]:
    """Train a model on each benchmark, test the epoch that validation chose, and store the result.

    Args:
        targets: Benchmarks (`tempo/gtzan`), tasks (`tempo`) or suites (`demo`).
        all: In place of targets: every benchmark whose data is found; with no data, on `synth`.
        data: The folder of datasets. By default `MUSICBENCH_DATA`.
        model: By default each task's own. Benchmarks of tasks that it cannot do are passed over.
        settings: Changes to the training's or the model's settings, such as `{"lr": 3e-4}`.
        name: Names the results' folder and the W&B group. By default made from model and settings.
        out: Results go to `<out>/<name>/<task>/<dataset>`.
        quick: Train briefly, and mark the results so.
        degrade: Also test on worse audio: `mp3=64,32`, `noise` for its usual levels, or `all`.
        force: Train again, and replace whatever result is there.
        wandb_project: Log online to this project. By default `WANDB_PROJECT`, or else offline.

    Raises:
        InputError: The request cannot be run. Nothing was trained.
        Incomplete: Some benchmarks failed. Its `results` holds the others.
    """
    if all == bool(targets):
        raise InputError(
            "Name benchmarks, tasks or suites, or else give --all. See `musicbench list`."
        )
    model = model and model.lower()
    entry = look_up("model", model, MODELS) if model else None
    tasks, trains = (entry.tasks, entry.trains) if entry else (tuple(TASKS), True)
    folder, changes = data_folder(data), dict(settings or {})
    plan, jobs = make_plan(targets, folder, tasks, trains), []
    models = [model or each.model or TASKS[each.task].default_model for each in plan.benchmarks]
    _check_names(changes, list(zip(plan.benchmarks, models, strict=True)))
    cards, sources = [], []
    for benchmark, own in zip(plan.benchmarks, models, strict=True):
        datasets = plan.datasets_of(benchmark) if trains else datasets_to_test(benchmark, folder)
        cards.append(_card(benchmark, datasets, own, changes, quick))
        sources.append(datasets)
    if name is None:
        changed = {key: x for card in cards for key, x in card.settings.items() if key in changes}
        name = _default_name(model, changed, quick)
    for benchmark, datasets, card in zip(plan.benchmarks, sources, cards, strict=True):
        request = {"model": card.model, "quick": quick, **card.settings}
        request |= {
            "musicbench": __version__,
            "code": card.code_hash(),
            "benchmark_version": benchmark.version,
        }
        slot = Slot(Path(out).expanduser(), name, benchmark.name, request, force)
        jobs.append(Job(benchmark, datasets, card, slot))

    every = with_degraded(jobs, degrade)
    plan.report_absent()
    say(f"Running on {engine.device_name()}, into {Path(out, str(name))}:", "bold")
    for job in jobs:
        training, folds = job.card.training, len(job.benchmark.folds)
        work = [job.card.model]
        if MODELS[job.card.model].trains:
            if classes_of(job.card.task, job.card.model)[0].descends:
                work.append(f"{training.epochs} x {training.epoch_steps} steps")
            work += [f"{folds} folds"] * (folds > 1)
        say(f"  {job.benchmark.name}: {', '.join(work)}")
    return execute_all(every, wandb_project)


def _check_names(changes: Mapping[str, Any], work: Sequence[tuple[Benchmark, str]]) -> None:
    """A change must suit some model. Those that it does not suit are named."""
    valid = {(b.task, model): setting_names(classes_of(b.task, model)) for b, model in work}
    for key in changes:
        others = [
            f"{model} on {task}" for (task, model), names in valid.items() if key not in names
        ]
        if len(others) == len(valid):
            raise unknown("setting", key, (name for names in valid.values() for name in names))
        if others:
            say(f"`{key}` is no setting of {some(others, 8)}.")


def _card(
    benchmark: Benchmark,
    datasets: Sequence[Dataset],
    model: str,
    changes: dict[str, Any],
    quick: bool,
) -> Card:
    """Later sources win: the model's recipe, the benchmark's budget, `quick`, then `changes`."""
    task, network = classes_of(benchmark.task, model)
    recipe = getattr(network, "recipe", {})
    usual = recipe | recipe.get(benchmark.task, {}) | benchmark.budget | benchmark.settings
    training, task_options, options = apply_settings(
        (shortened(usual) if quick else usual) | changes, [task, network]
    )
    teachers = {name for name, _ in benchmark.selections("train")}
    primary = benchmark.primary
    if TASKS[benchmark.task].takes_any_label:  # validation has other labels than the test
        primary = scorer_for(benchmark.task).headline[0]
        datasets = [each for each in datasets if each.name in teachers] or datasets
    labels = datasets[0].scorer(benchmark.task).labels
    scorer_for(benchmark.task).form.check_labels(labels)
    if others := [each.name for each in datasets if each.scorer(benchmark.task).labels != labels]:
        raise InputError(f"{benchmark.name} cannot train on {some(others)}: the labels differ.")
    return Card(
        task=benchmark.task,
        primary=primary,
        labels=list(labels),
        model=model,
        options=options,
        task_options=task_options,
        training=Training(**training),
        quick=quick,
    )


def _default_name(model: str | None, changes: dict[str, Any], quick: bool) -> str:
    stem = (model or "default") + ("-quick" if quick else "")
    name = "-".join([stem, *(f"{key}={value}" for key, value in sorted(changes.items()))])
    return name if NAME.fullmatch(name) else f"{stem}-{digest(changes)[:8]}"
