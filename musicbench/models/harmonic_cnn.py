"""A piano transcriber that uses the same small network for every key.

Each key is shown the spectrum around its own partials, as in the harmonic stacking of Bittner et
al. 2017. Convolutions then compare neighbouring frames, keys and octaves.
"""

import math

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from musicbench.formats.midi import KEYS, LOWEST_KEY
from musicbench.models.frontends import LogSpectrogram, level, pitch_filters

# The fractions show whether a peak is really a partial of a lower key.
PARTIALS = (1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4, 5, 6, 7)
BINS_PER_KEY = 3
DILATIONS = ((1, 1), (2, 12), (4, 1), (1, 7))  # in frames and keys


class HarmonicCnn(nn.Module):
    """A frame's outputs are `outputs // 88` rolls of 88 keys, then the rest, such as the pedal."""

    name = "harmonic-cnn"
    about = "One small network for all keys, fed each key's partials"
    tasks = ("transcription",)
    sample_rate = 16_000
    hop = 512
    window = 96 * hop
    recipe = {"batch_size": 4, "lr": 6e-3, "weight_decay": 0.01}

    def __init__(self, outputs: int, width: PositiveInt = 32) -> None:
        super().__init__()
        # The long window tells low keys apart; the short one times the attack.
        self.fine = Partials(2048, (-1, 0, 1), self.hop, self.sample_rate)
        self.sharp = Partials(768, (0,), self.hop, self.sample_rate)
        self.stem = _layer(4 * len(PARTIALS), width, (3, 1), (1, 1))
        self.register_of_key = nn.Parameter(torch.zeros(width, 1, KEYS))
        self.blocks = nn.ModuleList(_layer(width, width, (3, 3), each) for each in DILATIONS)
        # What all keys have in common: the pedal, the drums, the room.
        self.overview = nn.Sequential(*(_layer(width, width, (3, 1), (each, 1)) for each in (1, 3)))
        self.rest_head = nn.Linear(width, outputs % KEYS)
        for weights in self.rest_head.parameters():
            nn.init.zeros_(weights)
        self.head = nn.Conv2d(width, outputs // KEYS, 1)
        nn.init.constant_(self.head.bias, -4)  # type: ignore[arg-type]  # most keys are silent
        # The spectrograms ignore the level, which velocity needs.
        self.level_weight = nn.Parameter(torch.zeros(outputs // KEYS, 1, 1))
        self.to(memory_format=torch.channels_last)

    def forward(self, audio: Tensor) -> Tensor:
        partials = torch.cat([self.fine(audio), self.sharp(audio)], dim=3)
        features = self.stem(partials.permute(0, 3, 1, 2)) + self.register_of_key
        for block in self.blocks[:-1]:
            features = features + block(features)  # [batch, width, frames, keys]
        overview = self.overview(features.movedim(1, 3).mean(dim=2, keepdim=True).movedim(3, 1))
        features = features + self.blocks[-1](features + overview)
        rolls = self.head(features) + self.level_weight * level(audio).log10()[..., None, None]
        rest = self.rest_head(overview[..., 0].mT) - 4  # untaught, it stays silent
        return torch.cat([rolls.transpose(1, 2).flatten(2), rest], dim=2)


class Partials(nn.Module):
    """From audio to `[batch, frames, keys, partials * detunings]`; a detuning is 1/3 semitone."""

    bins: Tensor

    def __init__(self, fft_size: int, detunings: tuple[int, ...], hop: int, rate: int) -> None:
        super().__init__()
        shifts = [
            round(12 * BINS_PER_KEY * math.log2(partial)) + detuning
            for partial in PARTIALS
            for detuning in detunings
        ]
        wanted = BINS_PER_KEY * (LOWEST_KEY + torch.arange(KEYS))[:, None] + torch.tensor(shifts)
        distinct, bins = wanted.unique(return_inverse=True)
        filters = pitch_filters(fft_size, distinct / BINS_PER_KEY, 1 / len(detunings), rate)
        self.spectrogram = LogSpectrogram(filters, hop, floor=1e-6)
        self.register_buffer("bins", bins.flatten(), persistent=False)

    def forward(self, audio: Tensor) -> Tensor:
        return (self.spectrogram(audio) / 4).index_select(2, self.bins).unflatten(2, (KEYS, -1))


def _layer(
    inputs: int, outputs: int, kernel: tuple[int, int], dilation: tuple[int, int]
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding="same", dilation=dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
