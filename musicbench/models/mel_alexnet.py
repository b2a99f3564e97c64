"""AlexNet's five convolutions and three dense layers, after Solanki and Pandey 2019.

The sizes are ours, and so is batch normalisation in place of AlexNet's local kind.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from musicbench.models.frontends import LogSpectrogram, mel_filters
from musicbench.models.recipes import AS_PUBLISHED

BANDS, BANDS_LEFT, DENSE = 128, 3, 512


class MelAlexNet(nn.Module):
    name = "mel-alexnet"
    about = "An AlexNet on a mel spectrogram, after Solanki and Pandey 2019"
    tasks = ("instruments",)
    sample_rate = window = 16_000
    recipe = AS_PUBLISHED | {"batch_size": 32, "lr": 1e-3}

    def __init__(self, outputs: int, width: PositiveInt = 32) -> None:
        super().__init__()
        filters = mel_filters(1024, BANDS, self.sample_rate)
        self.spectrogram = LogSpectrogram(filters, hop=128, floor=1e-7)
        self.convolutions = nn.Sequential(
            *(_layer(1, width, 11, stride=4), nn.MaxPool2d(3, 2)),
            *(_layer(width, 3 * width, 5), nn.MaxPool2d(3, 2)),
            *(_layer(3 * width, 4 * width, 3), _layer(4 * width, 4 * width, 3)),
            *(_layer(4 * width, 3 * width, 3), nn.MaxPool2d(3, 2)),
        ).to(memory_format=torch.channels_last)
        self.head = nn.Sequential(
            *(nn.Dropout(0.3), nn.Linear(3 * width * BANDS_LEFT, DENSE), nn.ReLU()),
            *(nn.Dropout(0.3), nn.Linear(DENSE, DENSE), nn.ReLU()),
            nn.Linear(DENSE, outputs),
        )

    def forward(self, audio: Tensor) -> Tensor:
        maps = self.convolutions(self.spectrogram(audio)[:, None])  # [batch, features, time, bands]
        return self.head(maps.mean(dim=2).flatten(1))


def _layer(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
