"""One system on one benchmark, from its data to its result folder."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from musicbench.audio.degrade import degradations
from musicbench.benchmark import Benchmark
from musicbench.datamodules.base import Dataset
from musicbench.encoders.opening import LIVE
from musicbench.encoders.probe import Probe
from musicbench.errors import InputError
from musicbench.files import digest, flattened
from musicbench.progress import say
from musicbench.registry import model_entry
from musicbench.reports.tracking import Tracker
from musicbench.results import ledger
from musicbench.results.record import Result
from musicbench.results.store import HISTORY_FILE, Slot
from musicbench.runner.checkpoint import CHECKPOINT_FILE, Card, classes_of, of_fold
from musicbench.runner.examine import examine
from musicbench.runner.fold import Fold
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

    @property
    def is_portable(self) -> bool:
        """Whether another process can build its model."""
        return not (self.card.code or "").startswith((LIVE, "__main__:"))

    @property
    def size(self) -> int:
        """Its training windows, by which the large ones start first."""
        training = self.card.training
        windows = training.epochs * training.epoch_steps * training.batch_size
        return 0 if self.checkpoint else windows * len(self.benchmark.folds)

    @property
    def splits_batches(self) -> bool:
        """Whether it trains by DDP when it has several devices."""
        if self.checkpoint or not model_entry(self.card.model).trains:
            return False
        task, model = classes_of(self.card.task, self.card.model)
        return task.descends and not issubclass(model, Probe)

    @property
    def most_devices(self) -> int:
        """Batch normalisation and mixing need two windows on each."""
        return max(1, self.card.training.batch_size // 2) if self.splits_batches else sys.maxsize

    def degraded(self, degradation: str) -> "Job":
        """The job that tests this one's weights on worse audio."""
        benchmark = self.benchmark.degraded(degradation)
        weights = self.checkpoint or self.slot.folder / CHECKPOINT_FILE
        slot = replace(self.slot, benchmark=benchmark.name)
        return replace(self, benchmark=benchmark, slot=slot, checkpoint=weights, keeps_frames=False)

    def data_hash(self, folds: Sequence[Fold] = ()) -> str:
        return digest([fold.prepare(quietly=fold.number > 0) for fold in folds or self._folds()])

    def fill_caches(self) -> None:
        for fold in self._folds():
            fold.prepare(quietly=fold.number > 0)
            fold.encode(self.keeps_frames)

    def execute(self, wandb_project: str | None, earlier: Sequence[Result]) -> Result:
        """The caller holds the slot's lock."""
        ledger.note(self.slot, "running")
        slot, folds = self.slot, self._folds()
        data_hash = self.data_hash(folds)
        if result := slot.finished(data_hash):
            say("  already done with these settings and data")
            if not slot.workspace(data_hash).exists():  # or it was killed before W&B had it
                return result
        else:
            for fold in folds:
                fold.encode(self.keeps_frames)
        run = slot.folder.relative_to(slot.out / slot.name).as_posix()
        config = {"benchmark": slot.benchmark, **slot.request}
        with Tracker(
            slot.out, slot.name, run, config, wandb_project, slot.run_id(data_hash)
        ) as tracker:
            result = result or self._produce(folds, data_hash, tracker, earlier)
            tracker.log_result(result, slot.folder)
        slot.clear_workspace(data_hash)
        return result

    def _produce(
        self, folds: Sequence[Fold], data_hash: str, tracker: Tracker, earlier: Sequence[Result]
    ) -> Result:
        slot = self.slot
        provenance = {"request": slot.request, "data_hash": data_hash}
        with slot.staging(data_hash, keep_workspace=True) as staged:
            if not self.checkpoint:
                workspace, weights = slot.workspace(data_hash), staged / CHECKPOINT_FILE
                provenance["inputs_hash"] = digest([fold.inputs() for fold in folds])
                provenance |= self._train(folds, staged, workspace, tracker, earlier)
                folds = [f.as_stored(of_fold(weights, f.number), self.card.code) for f in folds]
            examine(self.benchmark, folds, staged, slot.name, provenance)
        say(f"  stored in {slot.folder}")
        return Result.load(slot.folder)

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
