"""The attention model of Gururani, Sharma and Lerch 2019: 55,336 parameters with 20 outputs.

It rates each second of a clip for each instrument, and learns which seconds to believe.
"""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from musicbench.models.frontends import LogSpectrogram, looped, mel_filters
from musicbench.models.recipes import AS_PUBLISHED, AT_LOGIT_ZERO

SECONDS, WIDTH, TINY = 10, 128, 1e-7

Dropout = Annotated[float, Field(ge=0, lt=1)]


class Attention(nn.Module):
    """From `[batch, seconds, 128]` to logits."""

    def __init__(self, outputs: int, dropout: float) -> None:
        super().__init__()
        layers = (
            nn.Sequential(
                nn.Linear(WIDTH, WIDTH, bias=False),
                nn.BatchNorm1d(WIDTH),
                nn.ReLU(),
                nn.Dropout(dropout),
            )
            for _ in range(3)
        )
        self.embed = nn.Sequential(nn.BatchNorm1d(WIDTH), *layers)
        self.score, self.weight = nn.Linear(WIDTH, outputs), nn.Linear(WIDTH, outputs)

    def forward(self, seconds: Tensor) -> Tensor:
        embedded = seconds + self.embed(seconds.flatten(0, 1)).view_as(seconds)
        scores = self.score(embedded).float().sigmoid()
        weights = self.weight(embedded).float().sigmoid().clamp(TINY, 1 - TINY)
        return ((scores * weights).sum(dim=1) / weights.sum(dim=1)).logit(TINY)


class VggishAttention(nn.Module):
    """On the 128 values a second, from 0 to 255, that OpenMIC ships."""

    name = "attention-vggish"
    about = "The attention of Gururani et al. 2019 as published, on OpenMIC's VGGish features"
    tasks = ("instruments",)
    features = "vggish"
    sample_rate, window = WIDTH, SECONDS * WIDTH
    recipe = AS_PUBLISHED | AT_LOGIT_ZERO | {"batch_size": 128, "lr": 5e-4, "weight_decay": 1e-5}

    def __init__(self, outputs: int, dropout: Dropout = 0.6) -> None:
        super().__init__()
        self.attention = Attention(outputs, dropout)

    def forward(self, values: Tensor) -> Tensor:
        return self.attention(values.unflatten(1, (SECONDS, WIDTH)) / 255)


class MelAttention(nn.Module):
    """On each second's mean and deviation of 64 mel bands, for datasets that ship no VGGish."""

    name = "attention"
    about = "The attention of Gururani et al. 2019, on mel statistics of any audio"
    tasks = ("instruments",)
    sample_rate, hop = 16_000, 500
    window = SECONDS * sample_rate
    whole_clips = True
    recipe = AS_PUBLISHED | AT_LOGIT_ZERO | {"batch_size": 32, "lr": 5e-3}

    def __init__(self, outputs: int, dropout: Dropout = 0.2) -> None:
        super().__init__()
        filters = mel_filters(1024, WIDTH // 2, self.sample_rate)
        self.spectrogram = LogSpectrogram(filters, self.hop, floor=1e-7)
        self.standardise = nn.BatchNorm1d(WIDTH, affine=False)
        self.attention = Attention(outputs, dropout)

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> Tensor:
        bands = self.spectrogram(looped(audio, lengths, self.window))
        frames = bands[:, :-1].unflatten(1, (SECONDS, -1))
        seconds = torch.cat([frames.mean(dim=2), frames.std(dim=2)], dim=-1)
        return self.attention(self.standardise(seconds.flatten(0, 1)).view_as(seconds))
