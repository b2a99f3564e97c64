"""What every encoder offers: a recording's layers, pooled and frame by frame."""

import inspect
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
from musicbench.models.precision import in_float32

LONGEST_SECONDS = 35  # heard at once: clips of "30 s" run a little over
SHORTEST_SECONDS = 0.25  # anything shorter is padded with silence
SAMPLE_SECONDS = 2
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
    threadsafe = False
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

    def on(self, device: torch.device) -> torch.device:
        """Move it there if it is a torch module. Returns where it takes its audio."""
        if isinstance(self.network, nn.Module):
            self.network.to(device)
            return device
        weights = (weight for module in modules_in(self.network) for weight in module.parameters())
        return next(weights, torch.empty(0)).device

    def on_noise(self, seconds: float) -> Encoded:
        noise = np.random.RandomState(0).normal(0, 0.1, round(seconds * self.sample_rate))
        device = self.on(torch.device("cpu"))
        with torch.no_grad(), in_float32(device):
            return self.encode(torch.tensor(noise, dtype=torch.float32, device=device), True)

    @cached_property
    def sample(self) -> Encoded:
        """Its answer to a fixed noise, which shows its shapes."""
        return self.on_noise(SAMPLE_SECONDS)

    @cached_property
    def hop(self) -> int:
        if len(self.sample.times) < 2:
            raise InputError(f"{self.name} gives no frames, which this task needs.")
        seconds, last = np.median(np.diff(self.sample.times)), self.sample.times[-1]
        if abs(SAMPLE_SECONDS - last) > 0.3 + seconds:
            raise InputError(
                f"{self.name} puts its last frame of {SAMPLE_SECONDS} s at {last:.2f} s."
            )
        return round(np.clip(seconds, *HOP_SECONDS) * self.sample_rate)

    @cached_property
    def identity(self) -> str:
        """Of its weights."""
        return digest(list(map(weights_hash, modules_in(self.network))))

    @cached_property
    def behaviour(self) -> list[float]:
        """The size of its sample, and a few random projections of it."""
        pooled = self.sample.pooled.double().flatten().cpu().numpy()
        directions = np.random.RandomState(0).standard_normal((7, len(pooled)))
        return [float(np.linalg.norm(pooled)), *(directions @ pooled).tolist()]

    @cached_property
    def key(self) -> str:
        """Outside a torch module, weights can hide anywhere. Its exact behaviour then counts."""
        is_module = isinstance(self.network, nn.Module)
        behaviour = f"{self.behaviour[0]:.2e}" if is_module else self.behaviour
        return digest(self.identity, self.recipe, self.sample_rate, behaviour)


def modules_in(network: Any) -> list[nn.Module]:
    """Itself, or else those that an object or a function holds."""
    if isinstance(network, nn.Module):
        return [network]
    held = list(getattr(network, "__dict__", {}).values())
    if inspect.isfunction(network):
        reached = inspect.getclosurevars(network)
        held += [*reached.nonlocals.values(), *reached.globals.values()]
    return [each for each in held if isinstance(each, nn.Module)]


def centred_times(frames: int, seconds: float, hop_seconds: float | None = None) -> np.ndarray:
    """For an encoder that does not say where its frames lie: evenly, about the audio's middle."""
    return seconds / 2 + (np.arange(frames) - (frames - 1) / 2) * (hop_seconds or seconds / frames)


def _between(frames: Tensor, places: Tensor) -> Tensor:
    below, above = places.floor().long(), places.ceil().long()
    return frames[below].lerp(frames[above], (places - below).to(frames)[:, None])
