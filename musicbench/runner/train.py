"""Training that keeps the epoch which validation chose, and resumes after a kill."""

import math
import time
from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.utilities import move_data_to_device
from rich.progress import Progress

from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.encoders.probe import Probe
from musicbench.files import whole
from musicbench.progress import progress_bar, say
from musicbench.runner import engine
from musicbench.runner.probing import fit_probe
from musicbench.tasks.base import Task

TRAINING_FACTS = ("chosen_epoch", "training_seconds", "training_precision", "probe")

Log = Callable[[Mapping[str, float]], None]
Save = Callable[[int], None]
"""Stores the task as it is, at the given step."""


class Keeper(Callback):
    """Keeps the curves and the best weights, inside the one file that a run resumes from."""

    def __init__(self, task: Task, resume_file: Path, log: Log, save: Save) -> None:
        self.task, self.resume_file, self.log_epoch = task, resume_file, log
        self.save = save
        self.history: list[dict[str, float]] = []
        self.seconds = 0.0
        self.best_epoch = 0
        self.probe: dict[str, Any] | None = None
        self.best_weights: dict[str, Any] = {}

    @property
    def provenance(self) -> dict[str, Any]:
        precision = engine.training_precision() if self.history else "32-true"
        facts = self.best_epoch, round(self.seconds, 1), precision, self.probe
        return {
            name: fact for name, fact in zip(TRAINING_FACTS, facts, strict=True) if fact is not None
        }

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._stop_if_stalled(trainer)  # it may have stopped before the run was resumed

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.epoch_started = time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        row = {name: float(value) for name, value in sorted(trainer.callback_metrics.items())}
        if not math.isfinite(row["train/loss"]):
            raise FloatingPointError("The training loss is NaN or infinite. Try a lower lr.")
        self.history.append({"epoch": len(self.history) + 1, **row})
        self.seconds += time.monotonic() - self.epoch_started
        primary = f"validation/{self.task.primary}"
        if max(self.history, key=self._merit) is self.history[-1]:
            self.best_epoch = len(self.history)
            self.best_weights = deepcopy(move_data_to_device(self.task.state_dict(), "cpu"))
        if len(self.history) % (self.task.settings.save_every or math.inf) == 0:
            self.save(trainer.global_step)
        self.log_epoch(self.history[-1])
        with whole(self.resume_file) as scratch:
            trainer.save_checkpoint(scratch, weights_only=False)
        say(
            f"  epoch {len(self.history)}/{trainer.max_epochs}: loss {row['train/loss']:.3f}, "
            f"validation {self.task.primary} {row[primary]:.3f}"
        )
        self._stop_if_stalled(trainer)

    def _stop_if_stalled(self, trainer: Trainer) -> None:
        if len(self.history) - self.best_epoch >= (self.task.settings.patience or math.inf):
            trainer.should_stop = True

    def _merit(self, row: dict[str, float]) -> tuple[float, ...]:
        """Of equal scores, which are common on small validation sets, the lower loss wins."""
        score, loss = (
            self.task.merit(row[f"validation/{self.task.primary}"]),
            row["validation/loss"],
        )
        return (-loss,) if self.task.settings.choose_by == "loss" else (score, -loss)

    def state_dict(self) -> dict[str, Any]:
        kept = "history", "seconds", "best_epoch", "best_weights"
        return {name: getattr(self, name) for name in kept}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)
        say(f"  resuming after epoch {len(self.history)}")
        for row in self.history:
            self.log_epoch(row)


class Bar(Callback):
    def __init__(self, progress: Progress, steps: int) -> None:
        self.progress, self.bar = progress, progress.add_task("  training", total=steps)

    def on_train_batch_end(self, trainer: Trainer, *details: Any, **more: Any) -> None:
        self.progress.update(self.bar, completed=trainer.global_step)


def train(
    task: Task, data: BenchmarkDataModule | None, resume_file: Path, log: Log, save: Save
) -> Keeper:
    """Leaves the task with the weights to test. Without data, those are the ones it came with."""
    keeper = Keeper(task, resume_file, log, save)
    if data is None:
        return keeper
    if isinstance(task.model, Probe):
        started = time.monotonic()
        keeper.probe = fit_probe(task.eval().to(engine.device()), data)
        keeper.seconds = time.monotonic() - started
        task.cpu()
        return keeper
    if task.descends:
        _descend(task, data, keeper)
        task.load_state_dict(keeper.best_weights)
    started = time.monotonic()
    task.eval().to(engine.device()).conclude(data.recordings("train"))
    keeper.seconds += time.monotonic() - started
    task.cpu()
    return keeper


def _descend(task: Task, data: BenchmarkDataModule, keeper: Keeper) -> None:
    settings, progress = task.settings, progress_bar()
    with (
        progress,
        engine.quiet_trainer(
            max_epochs=settings.epochs,
            precision=engine.training_precision(),
            gradient_clip_val=settings.clip_norm,
            reload_dataloaders_every_n_epochs=1,
            num_sanity_val_steps=0,
            callbacks=[keeper, Bar(progress, settings.epochs * settings.epoch_steps)],
        ) as trainer,
    ):
        resume_from = keeper.resume_file if keeper.resume_file.exists() else None
        trainer.fit(task, datamodule=data, ckpt_path=resume_from, weights_only=True)
