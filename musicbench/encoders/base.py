"""What every encoder offers: a recording's layers, pooled and frame by frame."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from musicbench.errors import InputError
from musicbench.files import digest
from musicbench.models.borrowed import weights_hash

LONGEST_SECONDS = 35  # heard at once: clips of "30 s" run a little over
SHORTEST_SECONDS = 0.25  # anything shorter is padded with silence
HOP_SECONDS = 0.01, 0.02  # frames are laid on a grid that is at least this fine, and no finer


class Encoded(NamedTuple):
    """Of one piece of audio."""

    pooled: Tensor  # [layers, features]
    frames: Sequence[Tensor] = ()  # a layer each, [frames, features]
    times: np.ndarray = np.zeros(0)  # of the frames' centres, in seconds

    @classmethod
    def of(cls, frames: Sequence[Tensor], times: np.ndarray) -> "Encoded":
        return cls(torch.stack([layer.mean(dim=0) for layer in frames]), frames, times)


class Encoder(ABC):
    """It hears one piece of one recording at a time, so no batch or padding can reach a result."""

    name: str
    sample_rate: int
    network: Any
    recipe: Any = None
    """JSON values for all but the weights that decides its output: code, configuration."""

    @abstractmethod
    def encode(self, audio: Tensor, framewise: bool) -> Encoded:
        """From `[samples]`, on the network's device. Frames are needed only if `framewise`."""

    def pieces(self, samples: int) -> Sequence[tuple[int, int]]:
        """The fewest equal pieces that it can hear, each as start and end."""
        count = math.ceil(samples / (LONGEST_SECONDS * self.sample_rate))
        return list(pairwise(np.linspace(0, samples, count + 1).round().astype(int).tolist()))

    def embed(self, audio: Tensor, layers: Sequence[int] = ()) -> tuple[Tensor, list[Tensor]]:
        """All layers pooled, and the frames of `layers`, with frame `i` at sample `i * hop`."""
        pooled, kept, times = [], [], []
        pieces = self.pieces(len(audio))
        for start, end in pieces:
            lacking = max(0, round(SHORTEST_SECONDS * self.sample_rate) - (end - start))
            piece = self.encode(nn.functional.pad(audio[start:end], (0, lacking)), bool(layers))
            pooled.append(piece.pooled.float() * ((end - start) / pieces[-1][1]))
            kept.append([piece.frames[layer].float() for layer in layers])
            times.append(piece.times + start / self.sample_rate)
        mean = torch.stack(pooled).sum(dim=0)
        if not mean.isfinite().all():
            raise FloatingPointError(f"{self.name} gives NaN or infinite embeddings.")
        if not layers:
            return mean, []
        grid = np.arange(len(audio) // self.hop + 1) * self.hop / self.sample_rate
        native = np.concatenate(times)
        places = torch.from_numpy(np.interp(grid, native, np.arange(len(native))))
        return mean, [_between(torch.cat(layer), places) for layer in zip(*kept, strict=True)]

    def to(self, device: torch.device | str) -> None:
        if isinstance(self.network, nn.Module):
            self.network.to(device)

    @cached_property
    def sample(self) -> Encoded:
        """Its answer to two seconds of fixed noise, which shows its shapes."""
        noise = np.random.RandomState(0).normal(0, 0.1, 2 * self.sample_rate)
        self.to("cpu")
        with torch.no_grad():
            return self.encode(torch.tensor(noise, dtype=torch.float32), framewise=True)

    @cached_property
    def hop(self) -> int:
        if len(self.sample.times) < 2:
            raise InputError(f"{self.name} gives no frames, which this task needs.")
        seconds = np.clip(np.median(np.diff(self.sample.times)), *HOP_SECONDS)
        return round(seconds * self.sample_rate)

    @cached_property
    def identity(self) -> str:
        """Of its weights."""
        return weights_hash(self.network) if isinstance(self.network, nn.Module) else ""

    @cached_property
    def key(self) -> str:
        """Its behaviour counts too: weights can hide in a closure, or in another runtime."""
        pooled = self.sample.pooled.double().flatten()
        signs = torch.arange(len(pooled)).cos().sign().double()
        behaviour = [f"{value:.2e}" for value in (pooled.abs().mean(), pooled @ signs)]
        return digest(self.identity, self.recipe, self.sample_rate, behaviour)


def centred_times(frames: int, seconds: float, hop_seconds: float | None = None) -> np.ndarray:
    """For an encoder that does not say where its frames lie: evenly, about the audio's middle."""
    return seconds / 2 + (np.arange(frames) - (frames - 1) / 2) * (hop_seconds or seconds / frames)


def _between(frames: Tensor, places: Tensor) -> Tensor:
    below, above = places.floor().long(), places.ceil().long()
    return frames[below].lerp(frames[above], (places - below).to(frames)[:, None])
