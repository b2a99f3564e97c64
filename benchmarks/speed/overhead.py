"""What loading and the runner add to each default model: python benchmarks/speed/overhead.py

On generated audio, from a warm cache. Loading is timed alone, in one process, against the bare
step. The runner's training is timed against a plain `Trainer.fit` of the same task and data.
Both are in CPU time, which other programs on the machine hardly disturb.
"""

import os
import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from floors import of_step, prepared
from timing import cpu_seconds

from musicbench.registry import TASKS
from musicbench.reports.tracking import Tracker
from musicbench.runner import engine

BATCHES = 10


def loading_and_step(name: str) -> tuple[float, float]:
    fold = prepared(name)
    loader = fold.data.train_dataloader()
    loading = cpu_seconds(lambda: [None for _ in islice(loader, BATCHES)])
    return loading / BATCHES, of_step(fold)


def runner_over_lightning(name: str) -> float:
    """The best of two turns each."""

    def bare() -> float:
        fold = prepared(name, epochs=1)
        options = {"max_epochs": 1, "num_sanity_val_steps": 0}
        with engine.quiet_trainer(**options) as trainer:
            return cpu_seconds(lambda: trainer.fit(fold.task, datamodule=fold.data))

    def ours() -> float:
        fold = prepared(name, epochs=1)
        with TemporaryDirectory() as scratch, Tracker(Path(scratch), "a", "b", {}, None) as tracker:
            return cpu_seconds(lambda: fold.train(Path(scratch), Path(scratch), tracker))

    bares, ourses = zip(*((bare(), ours()) for _ in range(2)), strict=True)
    return min(ourses) / min(bares)


if __name__ == "__main__":
    os.environ["WANDB_MODE"] = "offline"
    torch.set_num_threads(1)
    print("| Task | Loading (ms) | Step (ms) | Share | Runner / Lightning |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or [each for each in TASKS if each != "zero-shot"]:  # it has no steps
        loading, step = loading_and_step(name)
        figures = f"{1000 * loading:.1f} | {1000 * step:.0f} | {loading / step:.1%}"
        print(f"| {name} | {figures} | {runner_over_lightning(name):.3f} |", flush=True)
