"""`run` and `predict` beside their floors, on generated audio: python benchmarks/speed/models.py

The floor of training is the same steps on a batch that is already in memory. The floor of
prediction is decoding the file plus the model's bare forward pass on as many windows.
"""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import soxr
import torch
from timing import command, seconds

import musicbench
from musicbench.datamodules.synth.dataset import Synth, piece
from musicbench.datamodules.synth.render import render
from musicbench.runner.checkpoint import load_checkpoint
from musicbench.tasks.base import Task

STEPS = 150


def bare_steps(task: Task) -> None:
    size = task.settings.batch_size
    reference = getattr(Synth().track("synth-000"), task.scorer.annotation)
    audio, targets = torch.randn(size, task.window), torch.stack([task.target(reference, 0)] * size)
    optimizer = torch.optim.AdamW(task.train().parameters())
    for _ in range(STEPS):
        optimizer.zero_grad()
        task.loss(task.hear(task.augment(audio)), targets).backward()
        optimizer.step()


@torch.inference_mode()
def bare_prediction(task: Task, song: Path) -> None:
    samples, rate = soundfile.read(song, dtype="float32")
    samples = soxr.resample(samples @ np.float32([0.5, 0.5]), rate, task.sample_rate)
    windows = torch.randn(1, task.window).expand(len(task.window_starts(len(samples))), -1)
    for batch in windows.split(task.cpu_windows):
        task.model(batch)


def write_song(path: Path, pieces: int) -> Path:
    mono = soxr.resample(np.concatenate([render(piece(n)) for n in range(pieces)]), 16_000, 44_100)
    soundfile.write(path, np.column_stack([mono, mono]), 44_100)
    return path


def main(folder: Path) -> None:
    print(f"--help {seconds(command('--help')):.2f} s, list {seconds(command('list')):.2f} s\n")
    songs = {"12 s": write_song(folder / "a.flac", 1), "20 min": write_song(folder / "b.flac", 100)}
    print("| task | work | floor (s) | Python API / floor | command (s) |\n|---|---|---|---|---|")
    for name in ("tempo", "beat", "transcription", "genre"):
        settings = {"epochs": 1, "epoch_steps": STEPS}
        model = "mel-cnn" if name == "genre" else None  # `texture-cnn` does more than take steps
        [result] = musicbench.run(f"{name}/synth", model=model, out=folder, settings=settings)
        checkpoint = result.folder / "model.ckpt"
        floor = seconds(partial(bare_steps, load_checkpoint(checkpoint)[1]), repeats=1)
        ratio = result.provenance["training_seconds"] / floor
        print(f"| {name} | {STEPS} steps and a validation | {floor:.1f} | {ratio:.2f} | |")
        for length, song in songs.items():
            floor = seconds(partial(bare_prediction, load_checkpoint(checkpoint)[1], song))
            api = partial(
                musicbench.predict,
                song,
                checkpoint=checkpoint,
                out=folder,
                force=True,
                timeline=False,
            )
            line = command(
                "predict",
                song,
                "--checkpoint",
                checkpoint,
                "--out",
                folder,
                "--force",
                "--no-timeline",
            )
            figures = f"{floor:.2f} | {seconds(api) / floor:.2f} | {seconds(line, repeats=1):.1f}"
            print(f"| {name} | predict {length} | {figures} |")


if __name__ == "__main__":
    os.environ |= {"WANDB_MODE": "disabled", "CUDA_VISIBLE_DEVICES": ""}
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
