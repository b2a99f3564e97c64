"""A plain convolutional network on a log-mel spectrogram, for labelling clips."""

from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from musicbench.models.frontends import LogSpectrogram, mel_filters

BANDS = 64


class MelCnn(nn.Module):
    name = "mel-cnn"
    about = "Four convolution blocks on a log-mel spectrogram"
    tasks = ("instruments", "genre", "tagging")
    sample_rate = 16_000
    recipe = {"batch_size": 32, "lr": 3e-3, "weight_decay": 0.05, "instruments": {"seconds": 1}}

    def __init__(
        self,
        outputs: int,
        width: PositiveInt = 16,
        seconds: Annotated[float, Field(ge=0.5, le=60)] = 3.0,
        dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2,
    ) -> None:
        super().__init__()
        self.window = round(seconds * self.sample_rate)
        filters = mel_filters(1024, BANDS, self.sample_rate)
        self.spectrogram = LogSpectrogram(filters, hop=320, floor=1e-7)
        self.standardise = nn.BatchNorm1d(BANDS)
        widths = [1, width, 2 * width, 4 * width, 8 * width]
        self.blocks = nn.Sequential(*(_block(*pair) for pair in pairwise(widths)))
        self.blocks.to(memory_format=torch.channels_last)
        self.head = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(2 * widths[-1] * BANDS // 16, outputs)
        )

    def forward(self, audio: Tensor) -> Tensor:
        bands = self.standardise(self.spectrogram(audio).transpose(1, 2))  # [batch, bands, frames]
        features = self.blocks(bands[:, None]).flatten(1, 2)  # [batch, features, frames]
        return self.head(torch.cat([features.mean(dim=2), features.amax(dim=2)], dim=1))


def _block(inputs: int, outputs: int) -> nn.Module:
    # Pooling first leaves the normalisation and the ReLU a quarter of the work.
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.MaxPool2d(2),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
