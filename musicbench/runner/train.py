"""Training that keeps the epoch which validation chose, and resumes after a kill."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.utilities import move_data_to_device
from rich.progress import Progress

from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.encoders.probe import Probe
from musicbench.errors import BadFile, reading
from musicbench.files import whole
from musicbench.progress import progress_bar, say, warn
from musicbench.runner import engine, team
from musicbench.runner.checkpoint import refuse_if_damaged
from musicbench.runner.probing import fit_probe
from musicbench.tasks.base import Task

TRAINING_FACTS = (
    "chosen_epoch",
    "training_seconds",
    "training_precision",
    "training_devices",
    "probe",
)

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
        self.devices = 1
        self.probe: dict[str, Any] | None = None
        self.best_weights: dict[str, Any] = {}

    @property
    def provenance(self) -> dict[str, Any]:
        precision = engine.training_precision(self.task.settings.precision)
        how = (precision, self.devices) if self.history else ("32-true", 1)
        facts = self.best_epoch, round(self.seconds, 1), *how, self.probe
        return {
            name: fact for name, fact in zip(TRAINING_FACTS, facts, strict=True) if fact is not None
        }

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._stop_if_stalled(trainer)  # it may have stopped before the run was resumed

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.devices = max(self.devices, trainer.world_size)
        self.epoch_started = time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        row = {name: float(value) for name, value in sorted(trainer.callback_metrics.items())}
        if not math.isfinite(row["train/loss"]):
            raise FloatingPointError(
                "The training loss is NaN or infinite. Try a lower lr, or --precision 32."
            )
        self.history.append({"epoch": len(self.history) + 1, **row})
        self.seconds += time.monotonic() - self.epoch_started
        primary = f"validation/{self.task.primary}"
        if max(self.history, key=self._merit) is self.history[-1]:
            self.best_epoch = len(self.history)
            self.best_weights = deepcopy(move_data_to_device(self.task.state_dict(), "cpu"))
        if len(self.history) % (self.task.settings.save_every or math.inf) == 0:
            self.save(trainer.global_step)
        self.log_epoch(self.history[-1])
        # Every process must ask, and only the first writes.
        with whole(self.resume_file) if trainer.is_global_zero else nullcontext("") as scratch:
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
        kept = "history", "seconds", "best_epoch", "best_weights", "devices"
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
    data: BenchmarkDataModule, keeper: Keeper, remake: Callable[[], BenchmarkDataModule]
) -> None:
    """Leaves the keeper's task with the weights to test. `remake` is for other processes."""
    task = keeper.task
    if isinstance(task.model, Probe):
        started = time.monotonic()
        keeper.probe = fit_probe(task.eval().to(engine.device()), data)
        keeper.seconds = time.monotonic() - started
        task.cpu()
        return
    if task.descends:
        _drop_if_damaged(keeper.resume_file)
        theirs = partial(_following, remake, keeper.resume_file)
        team.together(partial(_descend, data, keeper), theirs, in_step=True)
        task.load_state_dict(keeper.best_weights)
    started = time.monotonic()
    task.eval().to(engine.device()).conclude(data.recordings("train"))
    keeper.seconds += time.monotonic() - started
    task.cpu()


def _drop_if_damaged(resume_file: Path) -> None:
    if resume_file.exists():
        try:
            with reading(resume_file, "a checkpoint"):
                refuse_if_damaged(resume_file)
        except BadFile as fault:
            warn(f"{fault} The training starts again. Check that disk.")
            resume_file.unlink()


def _following(remake: Callable[[], BenchmarkDataModule], resume_file: Path) -> Callable[[], None]:
    data: Any = remake()
    return partial(_descend, data, Keeper(data.task, resume_file, _ignore, _ignore))


def _ignore(news: object) -> None:
    pass


def _descend(data: BenchmarkDataModule, keeper: Keeper) -> None:
    task, settings, progress = keeper.task, keeper.task.settings, progress_bar()
    with (
        progress,
        engine.quiet_trainer(
            keeper,
            Bar(progress, settings.epochs * settings.epoch_steps),
            as_team=True,
            max_epochs=settings.epochs,
            precision=engine.training_precision(settings.precision),
            gradient_clip_val=settings.clip_norm,
            reload_dataloaders_every_n_epochs=1,
            num_sanity_val_steps=0,
        ) as trainer,
    ):
        resume_from = keeper.resume_file if keeper.resume_file.exists() else None
        trainer.fit(task, datamodule=data, ckpt_path=resume_from, weights_only=True)
