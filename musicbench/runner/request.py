"""From the arguments of `run` to its jobs. Whatever can be refused is refused here."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from musicbench.benchmark import Benchmark
from musicbench.datamodules.locate import data_folder, datasets_to_test
from musicbench.encoders.base import Encoder
from musicbench.encoders.opening import forget, introduce, open_encoder
from musicbench.errors import InputError, some
from musicbench.files import PathLike, digest
from musicbench.progress import say
from musicbench.registry import TASKS, model_entry, names_code
from musicbench.results.store import NAME, Slot
from musicbench.runner.cards import card_for, check_names, versions
from musicbench.runner.checkpoint import Card, classes_of
from musicbench.runner.job import Job, with_degraded
from musicbench.runner.plan import make_plan
from musicbench.tasks.windowing import FrameTask

ON_ENCODERS = "probe", "marble-probe", "fine-tuned"
MOST_SEEDS = 100


def jobs_for(
    targets: Sequence[str],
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
    seeds: int = 1,
    precision: str | int | None = None,
    force: bool = False,
) -> list[Job]:
    if not 1 <= seeds <= MOST_SEEDS:
        raise InputError(f"--seeds takes a count from 1 to {MOST_SEEDS}, not {seeds}.")
    if all == bool(targets):
        raise InputError(
            "Name benchmarks, tasks or suites, or else give --all. See `musicbench list`."
        )
    changes, folder = dict(settings or {}), data_folder(data)
    changes |= {"precision": precision} if precision else {}
    model = model if not model or names_code(model) else model.lower()
    model, opened = _encoding(model, encoder, trust_remote_code, changes)
    entry = model_entry(model) if model else None
    tasks, trains = (entry.tasks, entry.trains) if entry else (tuple(TASKS), True)
    plan = make_plan(targets, folder, tasks, trains)
    benchmarks = _servable(plan.benchmarks, opened) if opened else plan.benchmarks
    models = [model or each.model or TASKS[each.task].default_model for each in benchmarks]
    check_names(changes, list(zip(benchmarks, models, strict=True)))

    naming = {"encoder": opened.name, "remote_code": trust_remote_code} if opened else {}
    sources = [plan.datasets_of(b) if trains else datasets_to_test(b, folder) for b in benchmarks]
    work = list(zip(benchmarks, sources, strict=True))
    cards = [
        card_for(*each, m, changes | naming, quick) for each, m in zip(work, models, strict=True)
    ]
    if name is None:
        changed = {key: x for card in cards for key, x in card.settings.items() if key in changes}
        name = _default_name(model, opened.name if opened else None, changed, quick)
    framed = {each.family for b, datasets in work if _labels_frames(b) for each in datasets}
    jobs = []
    for (benchmark, datasets), card in zip(work, cards, strict=True):
        keeps_frames = any(each.family in framed for each in datasets)
        for number, seeded in enumerate(_seeded(card, seeds)):
            request = {"model": card.model, "quick": quick, **seeded.settings}
            request |= versions(card, benchmark)
            further = seeded.training.seed if number else None
            slot = Slot(Path(out).expanduser(), name, benchmark.name, request, force, further)
            jobs.append(Job(benchmark, datasets, seeded, slot, keeps_frames=keeps_frames))

    every = with_degraded(jobs, degrade)
    plan.report_absent()
    say(f"Into {Path(out, name)}" + f", with {seeds} seeds" * (seeds > 1) + ":", "bold")
    for job in jobs:
        if job.slot.further_seed is None:
            say(f"  {job.benchmark.name}: {_in_brief(job)}")
    return every


def _seeded(card: Card, seeds: int) -> Iterator[Card]:
    for step in range(seeds if model_entry(card.model).trains else 1):
        training = card.training.model_copy(update={"seed": card.training.seed + step})
        yield card.model_copy(update={"training": training})


def _labels_frames(benchmark: Benchmark) -> bool:
    return issubclass(resolve_name(TASKS[benchmark.task].module), FrameTask)


def _servable(benchmarks: list[Benchmark], encoder: Encoder) -> list[Benchmark]:
    """If none is, all are tried, so that the first says why it cannot run."""
    framed = [each.name for each in benchmarks if _labels_frames(each)]
    if len(encoder.sample.times) > 1 or len(framed) in (0, len(benchmarks)):
        return benchmarks
    say(f"{encoder.name} gives no frames, so {some(framed)} cannot run.")
    return [each for each in benchmarks if each.name not in framed]


def _in_brief(job: Job) -> str:
    card, folds = job.card, len(job.benchmark.folds)
    if not model_entry(card.model).trains:
        return card.model
    (task, network), parts = classes_of(card.task, card.model), [card.model]
    if task.descends and getattr(network, "budgeted", True):
        parts.append(f"{card.training.epochs} x {card.training.epoch_steps} steps")
    return ", ".join(parts + [f"{folds} folds"] * (folds > 1))


def _encoding(
    model: str | None, encoder: Any, remote_code: bool, settings: Mapping[str, Any]
) -> tuple[str | None, Encoder | None]:
    """The model, and its encoder."""
    forget()
    if {"encoder", "remote_code"} & settings.keys():
        raise InputError("Give the encoder with --encoder, and trust it with --trust-remote-code.")
    if encoder is None:
        if model in ON_ENCODERS:
            raise InputError(f"{model} needs an --encoder.")
        return model, None
    if model not in (None, *ON_ENCODERS):
        raise InputError(f"With --encoder, --model is one of {', '.join(ON_ENCODERS)}.")
    name = str(encoder) if isinstance(encoder, str | Path) else introduce(encoder)
    return model or ON_ENCODERS[0], open_encoder(name, settings.get("weights"), remote_code)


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
