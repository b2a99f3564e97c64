"""What loading and the runner add to each default model: python benchmarks/speed/overhead.py

On generated audio, from a warm cache. Loading is timed alone, in one process, against the bare
step. The runner's training is timed against a plain `Trainer.fit` of the same task and data.
Both are in CPU time, which other programs on the machine hardly disturb.
"""

import os
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from musicbench.registry import TASKS
from musicbench.reports.tracking import Tracker
from musicbench.runner import engine
from musicbench.runner.cards import card_for
from musicbench.runner.fold import Fold
from musicbench.runner.plan import make_plan

BATCHES = 10


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def prepared(task: str, **settings: int) -> Fold:
    plan = make_plan([f"{task}/synth"], None, [task])
    [benchmark] = plan.benchmarks
    datasets = plan.datasets_of(benchmark)
    card = card_for(benchmark, datasets, TASKS[task].default_model, settings)
    fold = Fold.fresh(0, benchmark.folds[0], datasets, card)
    fold.prepare(quietly=True)
    return fold


def loading_and_step(name: str) -> tuple[float, float]:
    fold = prepared(name)
    task, loader = fold.task.train(), fold.data.train_dataloader()
    optimizer = torch.optim.AdamW(task.parameters(), fused=True)

    def step() -> None:
        audio, targets, *more = batch
        optimizer.zero_grad()
        task.loss(task.hear(task.augment(audio), *more), targets).backward()
        optimizer.step()

    batch = next(iter(loader))
    step()
    loading = cpu_seconds(lambda: [None for _ in islice(loader, BATCHES)])
    return loading / BATCHES, cpu_seconds(lambda: [step() for _ in range(BATCHES)]) / BATCHES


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
