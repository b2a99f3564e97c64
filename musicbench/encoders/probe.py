"""Models made of an encoder and a head: frozen and probed, or fine-tuned."""

from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor, nn

from musicbench.audio.decode import LONGEST_HOURS
from musicbench.encoders.base import Encoder, modules_in
from musicbench.encoders.heads import Heads
from musicbench.encoders.opening import open_encoder
from musicbench.encoders.store import Store
from musicbench.errors import InputError
from musicbench.models.borrowed import Borrowed
from musicbench.models.frontends import unpadded
from musicbench.models.recipes import AS_PUBLISHED

WINDOW_FRAMES, WINDOWS_AT_ONCE = 400, 16
BY_WINDOWS = {"epochs": 8, "epoch_steps": 20, "batch_size": 4, "lr": 1e-2}


class Probe(nn.Module):
    """A head on one layer of a frozen encoder. `runner.probing` fits it, and picks the layer."""

    frame_rate_factors: Sequence[float] = (1, 3)
    rate_factors: Sequence[float] = (0.1, 0.3, 1, 3)
    """The grid of learning rates, as multiples of `lr`. Frames cost more, and get fewer."""
    dropout, standardises, mixes_layers = 0.0, True, False
    plateau: int | None = None
    """Cut the rate after so many epochs without progress. Otherwise it falls as a cosine."""
    recipe: dict[str, Any] = AS_PUBLISHED | {"epochs": 30, "batch_size": 64, "lr": 3e-3}
    recipe |= {"beat": BY_WINDOWS, "transcription": BY_WINDOWS | {"epoch_steps": 200}}
    budgeted = False
    inapplicable = "mix", "effects", "clip_norm", "save_every"
    """It learns from stored embeddings, and its whole grid in one go."""
    layer_weights: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(
        self,
        outputs: int,
        framewise: bool,
        encoder: str = "",
        weights: str | None = None,
        remote_code: bool = False,
        hidden: NonNegativeInt = 0,
        frame_layers: str = "",
    ) -> None:
        super().__init__()
        self.encoder = open_encoder(encoder, weights, remote_code)
        self.store, self.sample_rate = Store(self.encoder), self.encoder.sample_rate
        self.pretrained, self.origin = encoder, self.encoder.key
        self.frozen = nn.ModuleList(map(Borrowed, modules_in(self.encoder.network)))
        self.framewise, self.outputs, self.hidden = framewise, outputs, hidden
        sample = self.encoder.sample
        self.frame_layers = _frame_layers(frame_layers, len(sample.frames))
        if framewise:
            self.hop, self.layers = self.encoder.hop, self.frame_layers
            self.rate_factors = self.frame_rate_factors
            self.window, size = WINDOW_FRAMES * self.hop, sample.frames[0].shape[1]
        else:
            self.layers, size = list(range(len(sample.pooled))), sample.pooled.shape[1]
            self.window = LONGEST_HOURS * 3600 * self.sample_rate
        self.register_buffer("layer_weights", torch.zeros(len(self.layers)))
        self.register_buffer("mean", torch.zeros(len(self.layers), size))
        self.register_buffer("deviation", torch.ones(len(self.layers), size))
        self.head = Heads(1, 1, size, hidden, outputs) if outputs else None

    @property
    def needed(self) -> Sequence[int]:
        """The layers whose frames it reads."""
        return self.frame_layers if self.framewise else ()

    def windows(self, audio: Tensor, starts: Sequence[int], key: str | None) -> Iterator[Tensor]:
        arrays = self.store.get(audio, key, self.needed, self.mean.device)
        for first in range(0, len(starts), WINDOWS_AT_ONCE):
            cuts = [self.cut(arrays, start) for start in starts[first : first + WINDOWS_AT_ONCE]]
            yield torch.stack(cuts).to(self.mean.device)

    def cut(self, arrays: Sequence[np.ndarray], start: int) -> Tensor:
        """One window: `[layers, features]`, or `[frames, layers, features]`."""
        pooled, *layers = arrays
        if not self.framewise:
            return torch.tensor(pooled)
        rows = (start // self.hop + np.arange(WINDOW_FRAMES + 1)).clip(0, len(layers[0]) - 1)
        return torch.from_numpy(np.stack([layer[rows] for layer in layers], axis=1))

    def forward(self, windows: Tensor) -> Tensor:
        scaled = self.layer_weights[:, None] / self.deviation
        features = ((windows - self.mean) * scaled).sum(dim=-2)
        return self.head(features.unsqueeze(-2))[0, 0] if self.head else features


class MarbleProbe(Probe):
    """The settings of MARBLE's first version, with its six rates from 5e-5 to 1e-2."""

    rate_factors = frame_rate_factors = 0.05, 0.1, 0.5, 1, 5, 10
    dropout, standardises, mixes_layers, plateau = 0.2, False, True, 6
    recipe = {"epochs": 100, "epoch_steps": 20, "batch_size": 64, "lr": 1e-3, "weight_decay": 0}
    recipe |= {"patience": 20, "hidden": 512, "beat": {"batch_size": 8}}
    recipe |= AS_PUBLISHED | {"transcription": {"batch_size": 8}}


class FineTuned(nn.Module):
    """The whole encoder learns, under a linear head on its last layer."""

    recipe = {"batch_size": 8, "lr": 5e-5, "clip_norm": 1}
    cpu_windows = 2

    def __init__(
        self,
        outputs: int,
        framewise: bool,
        encoder: str = "",
        weights: str | None = None,
        remote_code: bool = False,
        seconds: Annotated[float, Field(ge=0.25, le=30)] = 10.0,
    ) -> None:
        super().__init__()
        shared = open_encoder(encoder, weights, remote_code)
        if not isinstance(shared.network, nn.Module):
            raise InputError(f"{encoder} is no torch module, so it cannot be fine-tuned.")
        self.pretrained, self.origin, self.sample_rate = encoder, shared.key, shared.sample_rate
        self.encoder: Encoder = copy(shared)
        self.network = self.encoder.network = deepcopy(shared.network).requires_grad_().train()
        self.framewise, self.whole_clips = framewise, not framewise
        self.hop = shared.hop if framewise else 1
        self.window = round(seconds * self.sample_rate / self.hop) * self.hop
        size = (shared.sample.frames[-1] if framewise else shared.sample.pooled).shape[1]
        self.head = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, outputs))

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> Tensor:
        layers = [-1] if self.framewise else []
        heard = (self.encoder.embed(clip, layers) for clip in unpadded(audio, lengths))
        return self.head(torch.stack([(frames or pooled)[-1] for pooled, frames in heard]))


def _frame_layers(text: str, count: int) -> list[int]:
    """By default those a third and two thirds of the way up."""
    if not text:
        return sorted({count // 3, 2 * count // 3}) if count else []
    names = list(map(str, range(count)))
    wanted = names if text == "all" else text.replace(",", " ").split()
    if not wanted or not {*wanted} <= {*names}:
        raise InputError(f"frame_layers takes `all`, or some of {', '.join(names)}; not '{text}'.")
    return sorted(set(map(int, wanted)))
