"""`musicbench run`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from musicbench.datamodules.locate import data_folder, datasets_to_test
from musicbench.encoders.opening import forget, introduce, open_encoder
from musicbench.errors import InputError, some
from musicbench.files import PathLike, digest
from musicbench.progress import say
from musicbench.registry import TASKS, model_entry
from musicbench.results.record import Result
from musicbench.results.store import NAME, Slot
from musicbench.runner import engine
from musicbench.runner.cards import card_for, check_names, versions
from musicbench.runner.checkpoint import classes_of
from musicbench.runner.job import Job, execute_all, with_degraded
from musicbench.runner.plan import make_plan
from musicbench.tasks.windowing import FrameTask

ON_ENCODERS = "probe", "marble-probe", "fine-tuned"


def run(
    *targets: str,
    all: bool = False,
    data: PathLike | None = None,
    model: str | None = None,
    encoder: Any = None,
    trust_remote_code: bool = False,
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
            Your own is `package.module:Class` or `file.py:Class`.
        encoder: Probe this in place of training a model: a Hugging Face id or folder, a HEAR
            module, an X-ARES file, `module:callable`, or such a callable itself.
        trust_remote_code: Let a Hugging Face encoder run the code that it comes with.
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
    model = model if not model or ":" in model else model.lower()
    model, chosen = _encoding(model, encoder, trust_remote_code, settings or {})
    entry = model_entry(model) if model else None
    tasks, trains = (entry.tasks, entry.trains) if entry else (tuple(TASKS), True)
    folder, changes = data_folder(data), dict(settings or {})
    plan, jobs = make_plan(targets, folder, tasks, trains), []
    framed = [
        b
        for b in plan.benchmarks
        if issubclass(classes_of(b.task, model or TASKS[b.task].default_model)[0], FrameTask)
    ]
    if chosen and framed and len(framed) < len(plan.benchmarks):
        opened = open_encoder(chosen["encoder"], changes.get("weights"), trust_remote_code)
        if len(opened.sample.times) < 2:
            say(f"{opened.name} gives no frames, so {some(b.name for b in framed)} cannot run.")
            plan, framed = (
                replace(plan, benchmarks=[b for b in plan.benchmarks if b not in framed]),
                [],
            )
    models = [model or each.model or TASKS[each.task].default_model for each in plan.benchmarks]
    check_names(changes, list(zip(plan.benchmarks, models, strict=True)))
    cards, sources = [], []
    for benchmark, own in zip(plan.benchmarks, models, strict=True):
        datasets = plan.datasets_of(benchmark) if trains else datasets_to_test(benchmark, folder)
        cards.append(card_for(benchmark, datasets, own, changes | chosen, quick))
        sources.append(datasets)
    if name is None:
        changed = {key: x for card in cards for key, x in card.settings.items() if key in changes}
        name = _default_name(model, chosen.get("encoder"), changed, quick)
    for benchmark, datasets, card in zip(plan.benchmarks, sources, cards, strict=True):
        request = {"model": card.model, "quick": quick, **card.settings}
        request |= versions(card, benchmark)
        slot = Slot(Path(out).expanduser(), name, benchmark.name, request, force)
        families = {each.family for each in datasets}
        shares = any(d.family in families for b in framed for d in plan.datasets_of(b))
        jobs.append(Job(benchmark, datasets, card, slot, keeps_frames=shares))

    every = with_degraded(jobs, degrade)
    plan.report_absent()
    say(f"Running on {engine.device_name()}, into {Path(out, str(name))}:", "bold")
    for job in jobs:
        training, folds = job.card.training, len(job.benchmark.folds)
        work = [job.card.model]
        if model_entry(job.card.model).trains:
            task, network = classes_of(job.card.task, job.card.model)
            if task.descends and getattr(network, "budgeted", True):
                work.append(f"{training.epochs} x {training.epoch_steps} steps")
            work += [f"{folds} folds"] * (folds > 1)
        say(f"  {job.benchmark.name}: {', '.join(work)}")
    return execute_all(every, wandb_project)


def _encoding(
    model: str | None, encoder: Any, remote_code: bool, settings: Mapping[str, Any]
) -> tuple[str | None, dict[str, Any]]:
    """The model, and the settings that name its encoder."""
    forget()
    if {"encoder", "remote_code"} & settings.keys():
        raise InputError("Give the encoder with --encoder, and trust it with --trust-remote-code.")
    if encoder is None:
        if model in ON_ENCODERS:
            raise InputError(f"{model} needs an --encoder.")
        return model, {}
    if model not in (None, *ON_ENCODERS):
        raise InputError(f"With --encoder, --model is one of {', '.join(ON_ENCODERS)}.")
    name = str(encoder) if isinstance(encoder, str | Path) else introduce(encoder)
    open_encoder(name, settings.get("weights"), remote_code).sample  # noqa: B018 - fail at once
    return model or ON_ENCODERS[0], {"encoder": name, "remote_code": remote_code}


def _default_name(
    model: str | None, encoder: str | None, changes: dict[str, Any], quick: bool
) -> str:
    words = [
        re.split(r"[:/\\]", each.rstrip("/").removesuffix(".py"))[-1]
        for each in (encoder, model)
        if each
    ]
    stem = ("-".join(words) or "default") + "-quick" * quick
    name = "-".join([stem, *(f"{key}={value}" for key, value in sorted(changes.items()))])
    return name if NAME.fullmatch(name) else f"{stem}-{digest(changes)[:8]}"
