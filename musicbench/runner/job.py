"""One system on one benchmark, from its data to its result folder."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from musicbench.audio.degrade import degradations
from musicbench.benchmark import Benchmark
from musicbench.datamodules.base import Dataset
from musicbench.errors import Incomplete, InputError
from musicbench.files import digest, flattened
from musicbench.progress import console, say
from musicbench.registry import model_entry
from musicbench.reports.tracking import Tracker
from musicbench.results.record import Result
from musicbench.results.store import HISTORY_FILE, Slot
from musicbench.runner.checkpoint import CHECKPOINT_FILE, Card, classes_of, of_fold
from musicbench.runner.examine import examine
from musicbench.runner.fold import Fold
from musicbench.runner.sweep import plot_sweeps
from musicbench.runner.train import TRAINING_FACTS


@dataclass(frozen=True)
class Job:
    benchmark: Benchmark
    datasets: Sequence[Dataset]
    card: Card
    slot: Slot
    checkpoint: Path | None = None
    """Weights to test. Without them, the job trains."""
    keeps_frames: bool = False
    """Whether a task of the same command will want an encoder's frames of the same audio."""
    subsets: dict[Any, Any] = field(default_factory=dict)
    """Test items that are already read. Jobs that test checkpoints may share it."""

    def label(self, benchmark: str, with_system: bool) -> str:
        return f"{self.slot.name} on {benchmark}" if with_system else benchmark

    def degraded(self, degradation: str) -> "Job":
        """The job that tests this one's weights on worse audio."""
        benchmark = self.benchmark.degraded(degradation)
        weights = self.checkpoint or self.slot.folder / CHECKPOINT_FILE
        slot = replace(self.slot, benchmark=benchmark.name)
        return replace(self, benchmark=benchmark, slot=slot, checkpoint=weights, keeps_frames=False)

    def execute(self, wandb_project: str | None, earlier: Sequence[Result]) -> Result:
        slot, folds = self.slot, self._folds()
        data_hash = digest([fold.prepare(quietly=fold.number > 0) for fold in folds])
        with slot.locked():
            if finished := slot.finished(data_hash):
                say("  already done with these settings and data")
                return finished
            for fold in folds:
                fold.encode(self.keeps_frames)
            with Tracker(
                slot.out, slot.name, slot.benchmark, slot.request, wandb_project
            ) as tracker:
                with slot.staging(data_hash) as staged:
                    provenance = {"request": slot.request, "data_hash": data_hash}
                    if not self.checkpoint:
                        workspace = slot.workspace(data_hash)
                        provenance |= self._train(folds, staged, workspace, tracker, earlier)
                    weights = self.checkpoint or staged / CHECKPOINT_FILE
                    tested = {of_fold(weights, fold.number): fold.data for fold in folds}
                    examine(self.benchmark, tested, staged, slot.name, provenance, self.card.code)
                result = Result.load(slot.folder)
                say(f"  stored in {slot.folder}")
                tracker.log_result(result, slot.folder)
        return result

    def _folds(self) -> list[Fold]:
        """A model that does not train, or a checkpoint without its other folds', does them all."""
        parts = self.benchmark.folds
        if self.checkpoint:
            files = [of_fold(self.checkpoint, number) for number in range(len(parts))]
            parts = parts if all(map(Path.is_file, files)) else [self.benchmark]
            folds = [
                Fold.stored(n, part, self.datasets, files[n], self.card.code)
                for n, part in enumerate(parts)
            ]
            for fold in folds:
                items, task = (self.benchmark.name, len(folds), fold.number), fold.task
                read = self.subsets.setdefault((items, task.sample_rate, task.features), ({}, {}))
                fold.data.share(read)
            return folds
        parts = parts if model_entry(self.card.model).trains else [self.benchmark]
        return [Fold.fresh(n, part, self.datasets, self.card) for n, part in enumerate(parts)]

    def _train(
        self,
        folds: Sequence[Fold],
        staged: Path,
        workspace: Path,
        tracker: Tracker,
        earlier: Sequence[Result],
    ) -> dict[str, Any]:
        """Put the weights and their history in `staged`, and say how they came about.

        Benchmarks that differ only in their test items share one model, which trains once.
        """
        training_hash = digest(self.slot.request["code"], [fold.lesson() for fold in folds])
        for other in [*earlier, *self.slot.neighbours()]:
            facts, folder = other.provenance, other.folder or Path()
            names = CHECKPOINT_FILE, *([HISTORY_FILE] if facts.get("chosen_epoch") else [])
            files = [of_fold(folder / name, fold.number) for name in names for fold in folds]
            is_same = (
                facts.get("training_hash") == training_hash and not self.card.training.save_every
            )
            if is_same and all(map(Path.is_file, files)):
                say(f"  using the model that {other.benchmark} trained in the same way")
                for file in files:
                    shutil.copy(file, staged)
                return {
                    name: facts[name]
                    for name in ("training_hash", *TRAINING_FACTS)
                    if name in facts
                }
        trainings = []
        for fold in folds:
            if len(folds) > 1:
                say(f"  fold {fold.number + 1}/{len(folds)}")
            trainings.append(fold.train(staged, workspace, tracker))
        seconds = round(sum(each["training_seconds"] for each in trainings), 1)
        return {"training_hash": training_hash, **trainings[0], "training_seconds": seconds}


def with_degraded(jobs: Sequence[Job], degrade: str | Sequence[str]) -> list[Job]:
    """Each job, followed by its degraded tests. A clash is refused now, not after hours."""
    wanted, every = list(map(str, degradations(flattened([degrade])))), []
    for job in jobs:
        features = getattr(classes_of(job.card.task, job.card.model)[1], "features", None)
        if wanted and features:
            raise InputError(f"{job.card.model} takes {features} features: --degrade needs audio.")
        # New weights must not keep the old ones' degraded results under their name.
        stale = job.slot.degradations() if job.slot.force else []
        every += [job, *map(job.degraded, dict.fromkeys([*wanted, *stale]))]
    for job in every:
        job.slot.finished()
    return every


def execute_all(
    jobs: Sequence[Job],
    wandb_project: str | None,
    on_finish: Callable[[list[Result]], None] | None = None,
) -> list[Result]:
    """Run every job, even after one fails. Raises `Incomplete` at the end if any did."""
    results: list[Result] = []
    failures: dict[str, Exception] = {}
    several = len({job.slot.name for job in jobs}) > 1
    for number, job in enumerate(jobs, start=1):
        say(f"[{number}/{len(jobs)}] {job.label(job.benchmark.name, several)}", "bold")
        try:
            if job.label(job.benchmark.clean_name, several) in failures:
                raise InputError("The clean benchmark failed, so it has no weights to test.")
            results.append(job.execute(wandb_project, results))
        except KeyboardInterrupt:
            say("Stopped. Repeat the command to resume.")
            raise
        except Exception as error:
            if len(jobs) == 1 and isinstance(error, InputError):
                raise
            if not isinstance(error, InputError | OSError | FloatingPointError):
                console.print_exception()
            if number < len(jobs):
                say(f"  failed: {error}", "red")
            failures[job.label(job.benchmark.name, several)] = error
    plot_sweeps(results, wandb_project)
    if on_finish:
        on_finish(results)
    if failures:
        raise Incomplete(results, failures)
    return results
