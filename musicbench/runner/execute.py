"""Getting a command's jobs done: here, in a launcher's team, or in a process for each device."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import nullcontext
from functools import partial

import torch

from musicbench.errors import Incomplete, InputError
from musicbench.process import reuse_memory
from musicbench.progress import say
from musicbench.results.record import Result
from musicbench.runner import engine, team
from musicbench.runner.chain import Outcome, chains_of, in_turn, labelled
from musicbench.runner.hardware import Hardware
from musicbench.runner.job import Job
from musicbench.runner.lanes import side_by_side
from musicbench.runner.sweep import plot_sweeps


def execute_all(
    jobs: Sequence[Job],
    hardware: Hardware,
    wandb_project: str | None,
    on_finish: Callable[[list[Result]], None] | None = None,
) -> list[Result]:
    """Run every job, even after one fails. Raises `Incomplete` at the end if any did."""
    reuse_memory()
    chains = chains_of(jobs, wandb_project)
    conclude = partial(_conclude, jobs, wandb_project, on_finish)
    say(f"Running on {engine.device_name()}.")
    if team.is_launched() and hardware.strategy != "single_device":
        _check_batches(jobs, int(os.environ["WORLD_SIZE"]))
        return team.lead_or_follow(partial(conclude, in_turn(chains)), hardware.ddp)
    devices = [int(os.environ.get("LOCAL_RANK", 0))] if team.is_launched() else hardware.indices()
    if len(devices) > 1:
        if all(job.is_portable for job in jobs):
            return conclude(side_by_side(chains, hardware))
        say("Its model or encoder exists only in this process, so it runs on one device.")
    with torch.cuda.device(devices[0]) if engine.device() == "cuda" else nullcontext():
        return conclude(in_turn(chains))


def _check_batches(jobs: Sequence[Job], processes: int) -> None:
    for job in jobs:
        if job.splits_batches and (size := job.card.training.batch_size) < processes:
            raise InputError(
                f"{processes} processes cannot split the {size} windows of a {job.benchmark.name} "
                f"batch. Give --set batch_size={2 * processes}, or start fewer."
            )


def _conclude(
    jobs: Sequence[Job],
    wandb_project: str | None,
    on_finish: Callable[[list[Result]], None] | None,
    work: Generator[tuple[str, Outcome], None, None],
) -> list[Result]:
    outcomes: dict[str, Outcome] = {}
    try:
        for label, outcome in work:
            outcomes[label] = outcome
            if len(jobs) == 1 and isinstance(outcome, InputError):
                raise outcome
            if len(outcomes) < len(jobs) and isinstance(outcome, Exception):
                say(f"  {label} failed: {outcome}", "red")
    except KeyboardInterrupt:
        say("Stopped. Repeat the command to resume.")
        raise
    finally:
        work.close()  # ends whatever it started
    results = [each for label in labelled(jobs) if isinstance(each := outcomes[label], Result)]
    plot_sweeps(results, jobs[0].slot.out, wandb_project)
    if on_finish:
        on_finish(results)
    if failures := {label: e for label, e in outcomes.items() if isinstance(e, Exception)}:
        raise Incomplete(results, failures)
    return results
