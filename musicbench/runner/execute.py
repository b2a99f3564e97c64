"""Getting a command's jobs done: here, in a launcher's team, or in a process for each device."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from musicbench.errors import Incomplete, InputError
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
    chains = chains_of(jobs, wandb_project)
    here = (outcome for chain in in_turn(chains) for outcome in chain.execute())
    conclude = partial(_conclude, jobs, wandb_project, on_finish)
    say(f"Running on {engine.device_name()}.")
    if team.is_launched() and hardware.strategy != "single_device":
        return team.lead_or_follow(partial(conclude, here), hardware.ddp)
    if hardware.indices() == [0] or team.is_launched():
        return conclude(here)
    if not all(job.is_portable for job in jobs):
        say("Its model or encoder exists only in this process, so it runs on one device.")
        return conclude(here)
    return conclude(side_by_side(chains, hardware))


def _conclude(
    jobs: Sequence[Job],
    wandb_project: str | None,
    on_finish: Callable[[list[Result]], None] | None,
    work: Iterable[tuple[str, Outcome]],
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
        getattr(work, "close", tuple)()
    results = [each for label in labelled(jobs) if isinstance(each := outcomes[label], Result)]
    plot_sweeps(results, jobs[0].slot.out, wandb_project)
    if on_finish:
        on_finish(results)
    if failures := {label: e for label, e in outcomes.items() if isinstance(e, Exception)}:
        raise Incomplete(results, failures)
    return results
