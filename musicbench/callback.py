"""A Lightning callback that runs benchmarks from inside the user's own training."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch.distributed as dist
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.utilities.seed import isolate_rng

from musicbench.datamodules.locate import data_folder
from musicbench.encoders.opening import forget, live_name, open_encoder
from musicbench.encoders.store import Store
from musicbench.errors import InputError
from musicbench.files import PathLike
from musicbench.progress import warn
from musicbench.registry import TASKS
from musicbench.results.record import Result
from musicbench.runner.evaluate import evaluate
from musicbench.runner.plan import make_plan
from musicbench.runner.run import run
from musicbench.runner.saving import save
from musicbench.runner.team import PATIENCE

Part = Callable[[Any], Any]


class BenchmarkCallback(Callback):
    """Probes an encoder, or tests a model, at the end of every `every_n_epochs`.

    `encoder` or `model` takes your LightningModule and returns that part of it. Your weights and
    random numbers are left as they were. Results are stored as `<name>-step-<step>`, and their
    primary metrics go to your loggers. They are test scores: choose no checkpoint by them.
    """

    def __init__(
        self,
        *benchmarks: str,
        encoder: Part | None = None,
        model: Part | None = None,
        every_n_epochs: int = 1,
        name: str | None = None,
        data: PathLike | None = None,
        out: PathLike = "results",
        settings: Mapping[str, Any] | None = None,
        force: bool = False,
    ) -> None:
        if not benchmarks or (encoder is None) == (model is None):
            raise InputError("BenchmarkCallback takes benchmarks, and either `encoder` or `model`.")
        self.benchmarks, self.encoder, self.model = benchmarks, encoder, model
        self.every_n_epochs, self.settings = every_n_epochs, settings
        self.name = name or f"training-{datetime.now():%Y%m%d-%H%M%S}"
        self.options: dict[str, Any] = {"data": data, "out": out, "force": force}
        self.options |= {"devices": 1, "strategy": "single_device"}  # the others are training
        self.results: list[Result] = []

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """A misspelt name or missing data stops the training now, and nothing does later."""
        make_plan(
            self.benchmarks, data_folder(self.options["data"]), list(TASKS), bool(self.encoder)
        )
        if trainer.world_size > 1:  # NCCL's own barrier would end the training after 30 minutes
            self.waiting_room: Any = dist.new_group(backend="gloo", timeout=PATIENCE)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if (trainer.current_epoch + 1) % self.every_n_epochs:
            return
        if trainer.is_global_zero:
            try:
                with isolate_rng():
                    results = self._results(pl_module, trainer.global_step)
            except Exception as error:
                warn(f"The benchmarks failed at step {trainer.global_step}: {error}")
                results = list(getattr(error, "results", ()))
            self.results += results
            scores = {f"{each.benchmark}/{each.primary}": each.score.value for each in results}
            for logger in trainer.loggers:
                logger.log_metrics(scores, trainer.global_step)
        if trainer.world_size > 1:
            dist.barrier(self.waiting_room)

    def _results(self, module: LightningModule, step: int) -> list[Result]:
        options: dict[str, Any] = self.options | {"name": f"{self.name}-step-{step}"}
        if self.model:
            with TemporaryDirectory() as scratch:
                network, path = self.model(module), Path(scratch, "model.ckpt")
                about: dict[str, Any] = {
                    "data": options["data"],
                    "settings": self.settings,
                    "step": step,
                }
                save(network, path, benchmark=self.benchmarks[0], **about)
                code = f"{type(network).__module__}:{type(network).__qualname__}"
                return evaluate(*self.benchmarks, checkpoint=path, code=code, **options)
        assert self.encoder
        encoder = self.encoder(deepcopy(module).eval())
        try:
            return run(*self.benchmarks, encoder=encoder, settings=self.settings, **options)
        finally:  # these weights will not come again
            with suppress(InputError, FileNotFoundError):
                shutil.rmtree(Store(open_encoder(live_name(encoder), None, False)).folder)
            forget()
