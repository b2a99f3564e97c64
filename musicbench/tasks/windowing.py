"""The two ways to cover a recording with windows: for one answer, or for one a frame."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from musicbench.scoring.scorer import Scorer
from musicbench.settings import Training
from musicbench.tasks.base import Task


class ClipTask(Task):
    """One answer a recording: the mean over windows that overlap by half or more."""

    def window_starts(self, samples: int) -> Sequence[int]:
        if hasattr(self.model, "window_starts"):
            return self.model.window_starts(samples)
        return overlapping_starts(samples, self.window)

    def windows_on(self, audio: Tensor) -> Sequence[int]:
        starts = self.window_starts(len(audio))
        if any(self.audible(audio, starts)):
            return starts
        return [max(0, len(audio) - self.window)]  # a model's own windows may leave the end out

    def merge(self, activations: Tensor, audio: Tensor, starts: Sequence[int]) -> np.ndarray:
        heard = list(self.audible(audio, starts))
        return activations[heard].sum(dim=0).numpy() / max(1, sum(heard))  # silence has no vote

    def timeline(self, audio: Tensor, step_seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spaced times, and the activation `[times, ...]` of the window around each."""
        steps = math.ceil(len(audio) / self.sample_rate / step_seconds)
        centres = (np.arange(steps) + 0.5) * len(audio) / steps
        wanted = (centres - self.window / 2).clip(0, max(0, len(audio) - self.window)).astype(int)
        starts, window_of = np.unique(wanted, return_inverse=True)
        activations = self.activate(self.logits_at(audio, starts.tolist())).numpy()[window_of]
        activations[~self.sounding(audio, centres.astype(int), seconds=1)] = 0
        return centres / self.sample_rate, activations


class FrameTask(Task):
    """One answer a frame. Windows step by whole frames, so frame `i` stays at `i * hop` samples."""

    def __init__(self, model: Any, scorer: Scorer, settings: Training, primary: str) -> None:
        super().__init__(model, scorer, settings, primary)
        self.hop: int = model.hop
        self.frame_rate = self.sample_rate / self.hop
        self.frames = self.window // self.hop + 1
        self.margin = self.frames // 8  # frames at each edge that hear too little to be kept
        self.kept = self.frames - 2 * self.margin

    def window_starts(self, samples: int) -> Sequence[int]:
        firsts = range(0, samples // self.hop + 1, self.kept)
        return [(first - self.margin) * self.hop for first in firsts]

    def merge(self, activations: Tensor, audio: Tensor, starts: Sequence[int]) -> Any:
        frames = activations.flatten(0, 1).numpy()
        for index, window in enumerate(activations.numpy()):  # closed up in place, to save memory
            frames[index * self.kept :][: self.kept] = window[self.margin :][: self.kept]
        frames = frames[: len(audio) // self.hop + 1]
        frames[~self.sounding(audio, self.hop * np.arange(len(frames)))] = 0
        return frames


def overlapping_starts(total: int, length: int) -> list[int]:
    """The fewest evenly spaced windows that cover `total` and overlap by half or more."""
    last = max(0, total - length)
    return np.linspace(0, last, math.ceil(2 * last / length) + 1).astype(int).tolist()
