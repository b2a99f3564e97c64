"""A Lightning callback that runs benchmarks from inside the user's own training."""

from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.utilities.seed import isolate_rng

from musicbench import cache
from musicbench.errors import InputError
from musicbench.files import PathLike
from musicbench.results.record import Result
from musicbench.runner.evaluate import evaluate
from musicbench.runner.run import run
from musicbench.runner.saving import save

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
        name: str = "training",
        data: PathLike | None = None,
        out: PathLike = "results",
        settings: Mapping[str, Any] | None = None,
        force: bool = False,
    ) -> None:
        if not benchmarks or (encoder is None) == (model is None):
            raise InputError("BenchmarkCallback takes benchmarks, and either `encoder` or `model`.")
        self.benchmarks, self.encoder, self.model = benchmarks, encoder, model
        self.every_n_epochs, self.name, self.settings = every_n_epochs, name, settings
        self.options: dict[str, Any] = {"data": data, "out": out, "force": force}
        self.results: list[Result] = []

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if (trainer.current_epoch + 1) % self.every_n_epochs:
            return
        if trainer.is_global_zero:
            with isolate_rng():
                results = self._results(pl_module, trainer.global_step)
            self.results += results
            scores = {f"{each.benchmark}/{each.primary}": each.score.value for each in results}
            for logger in trainer.loggers:
                logger.log_metrics(scores, trainer.global_step)
        trainer.strategy.barrier()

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
        before = {row["key"] for row in cache.list()}
        try:
            return run(
                *self.benchmarks, encoder=self.encoder(module), settings=self.settings, **options
            )
        finally:  # these weights will not come again
            own = [
                r["key"]
                for r in cache.list()
                if r["key"] not in before and r["holds"].startswith("live:")
            ]
            if own:
                cache.clear(*own)
