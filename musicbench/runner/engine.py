"""Lightning's Trainer, set up for this machine."""

import logging
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any, Literal

import torch
from lightning.fabric.utilities.warnings import PossibleUserWarning
from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def device_name() -> str:
    return torch.cuda.get_device_name() if device() == "cuda" else "CPU"


def training_precision() -> Literal["32-true", "bf16-mixed", "16-mixed"]:
    if device() == "cpu":
        return "32-true"
    return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"


@contextmanager
def quiet_trainer(**options: Any) -> Iterator[Trainer]:
    """A one-device Trainer that prints nothing and writes nothing of its own accord."""
    logger = logging.getLogger("lightning.pytorch")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        # Under SLURM, Lightning loads any `hpc_ckpt` file in its root folder, whoever left it.
        with warnings.catch_warnings(), TemporaryDirectory() as empty:
            warnings.simplefilter("ignore", PossibleUserWarning)  # advice on workers and the like
            warnings.filterwarnings("ignore", category=FutureWarning, module="lightning")
            yield Trainer(
                accelerator=device(),
                devices=1,
                plugins=LightningEnvironment(),  # inside a SLURM job this is still one process
                default_root_dir=empty,
                logger=False,
                enable_checkpointing=False,
                enable_progress_bar=False,
                enable_model_summary=False,
                **options,
            )
    except SystemExit as stop:  # Lightning turns Ctrl-C into exit code 1, which means "failed"
        if isinstance(stop.__context__, KeyboardInterrupt):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            raise KeyboardInterrupt from None
        raise SystemExit(stop.code or 128 + signal.SIGTERM) from None  # and SIGTERM into 0
    finally:
        logger.setLevel(level)
