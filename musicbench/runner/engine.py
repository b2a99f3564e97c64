"""Lightning's Trainer, set up for this machine."""

import logging
import os
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from threading import current_thread, main_thread
from typing import Any

import torch
from lightning.fabric.utilities.warnings import PossibleUserWarning
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment, TorchElasticEnvironment

from musicbench.runner import team
from musicbench.settings import Precision


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def device_name() -> str:
    return torch.cuda.get_device_name() if device() == "cuda" else "CPU"


def training_precision(wanted: Precision | None = None) -> Precision:
    if device() == "cpu":  # where Lightning has no float16
        return "bf16-mixed" if wanted == "16-mixed" else wanted or "32-true"
    has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return wanted or ("bf16-mixed" if has_bf16 else "16-mixed")


class KeepSigterm(Callback):
    """Lightning's own handler waits for a whole validation, and defeats submitit's requeueing."""

    def __init__(self) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, *details: Any, **more: Any) -> None:
        if self.handler is not None and current_thread() is main_thread():
            signal.signal(signal.SIGTERM, self.handler)

    on_predict_start = on_train_start


def _placement(as_team: bool) -> dict[str, Any]:
    if as_team and team.strategy:
        here = int(os.environ.get("LOCAL_WORLD_SIZE", team.size()))
        return {
            "strategy": team.strategy,
            "devices": here,
            "num_nodes": team.size() // here,
            "plugins": TorchElasticEnvironment(),
            "use_distributed_sampler": False,  # it repeats items; the DataModule deals them out
        }
    devices = [torch.cuda.current_device()] if device() == "cuda" else 1
    return {"devices": devices, "plugins": LightningEnvironment()}  # even inside a SLURM job


@contextmanager
def quiet_trainer(*callbacks: Callback, as_team: bool = False, **options: Any) -> Iterator[Trainer]:
    """A Trainer that prints nothing and writes nothing of its own accord."""
    logger = logging.getLogger("lightning.pytorch")
    level = logger.level
    logger.setLevel(logging.WARNING)
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        # Under SLURM, Lightning loads any `hpc_ckpt` file in its root folder, whoever left it.
        with warnings.catch_warnings(), TemporaryDirectory() as empty:
            warnings.simplefilter("ignore", PossibleUserWarning)  # advice on workers and the like
            warnings.filterwarnings("ignore", category=FutureWarning, module="lightning")
            warnings.filterwarnings("ignore", "Grad strides|You have overridden `on_after_batch")
            yield Trainer(
                accelerator=device(),
                callbacks=[KeepSigterm(), *callbacks],
                **_placement(as_team),
                default_root_dir=empty,
                logger=False,
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
                **options,
            )
    except SystemExit as stop:  # Lightning turns Ctrl-C into exit code 1, which means "failed"
        if isinstance(stop.__context__, KeyboardInterrupt):
            signal.signal(signal.SIGINT, on_interrupt)
            raise KeyboardInterrupt from None
        raise SystemExit(stop.code or 128 + signal.SIGTERM) from None  # and SIGTERM into 0
    finally:
        logger.setLevel(level)
