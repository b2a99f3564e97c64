"""Jobs that share one trained model, and so run in order in one place."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

from musicbench.errors import InputError
from musicbench.progress import say
from musicbench.results import ledger
from musicbench.results.record import Result
from musicbench.results.store import Busy
from musicbench.runner import team
from musicbench.runner.faults import explained
from musicbench.runner.job import Job

Outcome = Result | Exception


@dataclass(frozen=True)
class Chain:
    jobs: dict[str, Job]
    """By label."""
    wandb_project: str | None

    @property
    def first(self) -> Job:
        return next(iter(self.jobs.values()))

    def execute(self, wait: bool) -> Iterator[tuple[str, Outcome]]:
        """Each job's result or error. One that fails does not stop the next.

        Unless it may wait, it raises `Busy` if another run has its first job.
        """
        results: list[Result] = []
        failed = set()
        for label, job in self.jobs.items():
            try:
                with job.slot.locked(wait or job is not self.first):
                    say(label, "bold")
                    if job.benchmark.clean_name in failed:
                        raise InputError(
                            "The clean benchmark failed, so it has no weights to test."
                        )
                    results.append(job.execute(self.wandb_project, results))
                    ledger.note(job.slot, "done")
                outcome: Outcome = results[-1]
            except Busy:
                raise
            except team.Broken as broken:
                ledger.note(job.slot, "failed", str(broken.cause))
                raise
            except Exception as error:
                outcome = explained(error)
                ledger.note(job.slot, "failed", str(outcome))
                failed.add(job.benchmark.name)
            yield label, outcome


def labelled(jobs: Sequence[Job]) -> dict[str, Job]:
    """Each under as much of its name as tells it from the others."""
    systems = len({job.slot.name for job in jobs}) > 1
    seeds = any(job.slot.further_seed is not None for job in jobs)
    return {
        f"{job.slot.name} on " * systems
        + job.benchmark.name
        + f", seed {job.card.training.seed}" * seeds: job
        for job in jobs
    }


def chains_of(jobs: Sequence[Job], wandb_project: str | None) -> list[Chain]:
    grouped: dict[str, dict[str, Job]] = {}
    for label, job in labelled(jobs).items():
        lessons = [(f.selections("train"), f.selections("validation")) for f in job.benchmark.folds]
        grouped.setdefault(repr((job.slot.name, job.card, lessons)), {})[label] = job
    return [Chain(each, wandb_project) for each in grouped.values()]


def in_turn(chains: Sequence[Chain]) -> Generator[tuple[str, Outcome], None, None]:
    """Those that another run is working on come last, so that runs side by side share the work."""
    busy = []
    for chain in chains:
        try:
            yield from chain.execute(wait=False)
        except Busy:
            busy.append(chain)
    for chain in busy:
        yield from chain.execute(wait=True)
