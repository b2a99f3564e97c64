"""Beats and downbeats from two logits a frame, steered by the model's tempo head if it has one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from musicbench.formats.beats import Beats
from musicbench.tasks.base import UNKNOWN
from musicbench.tasks.beat_decoder import track_beats
from musicbench.tasks.tempo import CLASSES, tempo_target
from musicbench.tasks.windowing import FrameTask, overlapping_starts

REACH_SECONDS = 0.05  # a beat's target falls to 0 this far from it: annotators are no more exact
BEAT_WEIGHT = 2  # beats are rare
TEMPO_WEIGHT = 0.05


class Pulse(NamedTuple):
    frames: np.ndarray  # [frames, 2]: the probabilities of a beat and of a downbeat
    tempi: np.ndarray  # [windows, tempi]: the probability of each tempo
    centres: np.ndarray  # [windows], in frames


class Beat(FrameTask):
    """A window's logits and targets are one row: its frames, then its tempo classes."""

    @classmethod
    def outputs(cls, labels: Sequence[str]) -> int:
        return 2

    def take(self, outputs: Any) -> Tensor:
        if isinstance(outputs, dict):
            return _join(outputs["beat"], outputs["tempo"])
        return _join(outputs, outputs.new_zeros(len(outputs), len(CLASSES)))  # no tempo head

    def target(self, reference: Beats, start: float) -> Tensor:
        times, places = reference.T
        now = start + np.arange(self.frames) / self.frame_rate
        downbeats = _nearness(now, times[places == 1]) if places.any() else UNKNOWN + 0 * now
        frames = torch.tensor(np.column_stack([_nearness(now, times), downbeats]))
        intervals = np.sort(np.diff(times[(now[0] <= times) & (times <= now[-1])]))
        usual = intervals[len(intervals) // 4 : len(intervals) - len(intervals) // 4]
        tempo = tempo_target(60 / usual.mean()) if usual.any() else torch.zeros(len(CLASSES))
        return _join(frames.float(), tempo)

    def stretched(self, reference: Beats, factor: float) -> Beats:
        return reference * [factor, 1]

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        (frames, tempo), (frame_targets, tempo_targets) = _split(logits), _split(targets)
        weights = (frame_targets != UNKNOWN) * (1 + (BEAT_WEIGHT - 1) * frame_targets)
        beats = binary_cross_entropy_with_logits(frames, frame_targets, weights)
        return beats + TEMPO_WEIGHT * cross_entropy(tempo, tempo_targets)

    def activate(self, logits: Tensor) -> Tensor:
        frames, tempo = _split(logits)
        return _join(frames.sigmoid(), tempo.softmax(dim=-1))

    def window_starts(self, samples: int) -> Sequence[int]:
        """Inside the recording, as a tempo needs a whole window of music."""
        firsts = overlapping_starts(samples // self.hop + 1, self.frames)
        return [first * self.hop for first in firsts]

    def merge(self, activations: Tensor, audio: Tensor, starts: Sequence[int]) -> Pulse:
        """Fade from each window into the next, since its edges hear the least."""
        frames, tempi = (each.numpy() for each in _split(activations))
        count = len(audio) // self.hop + 1
        fade = np.hanning(self.frames + 2)[1:-1, None].astype(np.float32)
        sums = np.zeros((max(count, self.frames), 3), dtype=np.float32)
        for start, window in zip(starts, frames, strict=True):
            sums[start // self.hop :][: self.frames] += np.hstack([fade * window, fade])
        heard = np.fromiter(self.audible(audio, starts), bool)
        merged = sums[:count, :2] / sums[:count, 2:]
        merged[~self.sounding(audio, self.hop * np.arange(count))] = 0
        return Pulse(merged, tempi[heard], np.array(starts)[heard] / self.hop + self.frames / 2)

    def decode(self, activation: Pulse, threshold: float) -> Beats:
        return track_beats(*activation, self.frame_rate)


def _join(frames: Tensor, tempo: Tensor) -> Tensor:
    return torch.cat([frames.flatten(-2), tempo], dim=-1)


def _split(rows: Tensor) -> tuple[Tensor, Tensor]:
    return rows[:, : -len(CLASSES)].unflatten(1, (-1, 2)), rows[:, -len(CLASSES) :]


def _nearness(now: np.ndarray, events: np.ndarray) -> np.ndarray:
    """1 at an event, falling to 0 on either side."""
    edges = np.concatenate([[-np.inf], events, [np.inf]])
    after = edges.searchsorted(now)
    distance = np.minimum(edges[after] - now, now - edges[after - 1])
    return np.maximum(0, 1 - distance / REACH_SECONDS)
