"""The least that a piece of work could take, in CPU seconds: its arithmetic, and no more."""

from pathlib import Path

import soundfile
import soxr
import torch
from timing import cpu_seconds

from musicbench.benchmark import Split
from musicbench.datamodules.synth.dataset import Synth
from musicbench.process import reuse_memory
from musicbench.registry import TASKS
from musicbench.runner.cards import card_for
from musicbench.runner.fold import Fold
from musicbench.runner.plan import make_plan
from musicbench.tasks.base import Task

REPEATS = 10


def prepared(task: str, **settings: int) -> Fold:
    """The task's default model on `synth`, with its audio in the cache."""
    reuse_memory()  # as a run does
    plan = make_plan([f"{task}/synth"], None, [task])
    [benchmark] = plan.benchmarks
    datasets = plan.datasets_of(benchmark)
    card = card_for(benchmark, datasets, TASKS[task].default_model, settings)
    fold = Fold.fresh(0, benchmark.folds[0], datasets, card)
    fold.prepare(quietly=True)
    return fold


def of_step(fold: Fold) -> float:
    """Augmentation, forward, backward and the update, on a batch that is already in memory."""
    task, batch = fold.task.train(), next(iter(fold.data.train_dataloader()))
    optimizer = torch.optim.AdamW(task.parameters(), fused=True)

    def step() -> None:
        audio, targets, *more = task.on_after_batch_transfer(batch)
        optimizer.zero_grad()
        task.loss(task.hear(task.augment(audio), *more), targets).backward()
        optimizer.step()

    step()
    return cpu_seconds(lambda: [step() for _ in range(REPEATS)]) / REPEATS


@torch.inference_mode()
def of_forward(task: Task, samples: int) -> float:
    """The model's bare forward pass on as many windows as cover a recording."""
    windows = torch.randn(1, task.window).expand(len(task.window_starts(samples)), -1)
    model, repeats = task.model.eval(), REPEATS if len(windows) < 20 else 1
    model(windows[:1])
    batches = windows.split(task.cpu_windows) * repeats
    return cpu_seconds(lambda: [model(batch) for batch in batches]) / repeats


def of_hearing(fold: Fold, split: Split) -> float:
    audios = list(fold.data.subset(split).audio.values())
    return len(audios) * of_forward(fold.task, audios[0].samples)  # they are equally long


def of_run(fold: Fold, steps: int) -> float:
    """The steps and a pass over each split that is heard whole."""
    task = fold.task
    splits: list[Split] = ["test", "validation"] if task.descends else ["test"]
    splits += ["train"] * (hasattr(task.model, "fit") or not task.descends)
    return (steps and steps * of_step(fold)) + sum(of_hearing(fold, split) for split in splits)


def of_prediction(task: Task, song: Path) -> float:
    def decode() -> None:
        samples, rate = soundfile.read(song, dtype="float32")
        soxr.resample(samples @ torch.full([2], 0.5).numpy(), rate, task.sample_rate)

    samples = int(soundfile.info(song).duration * task.sample_rate)
    return cpu_seconds(decode) + of_forward(task, samples)


def of_decoding() -> float:
    files = [entry.files["audio"] for entry in Synth().entries.values()]
    return cpu_seconds(lambda: [len(soundfile.read(file, dtype="float32")[0]) for file in files])
