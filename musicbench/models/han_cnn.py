"""The ConvNet of Han, Kim and Lee 2017: 1,446,123 parameters with IRMAS's eleven outputs."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from musicbench.models.frontends import QUIETEST, MelMagnitude
from musicbench.models.recipes import AS_PUBLISHED

FRAMES, SLOPE, FLOOR = 43, 0.33, 1e-3


class HanCnn(nn.Module):
    name = "han-cnn"
    about = "Han, Kim and Lee 2017: a ConvNet on one second of mel spectrogram"
    tasks = ("instruments",)
    sample_rate = MelMagnitude.sample_rate
    window = (FRAMES - 1) * MelMagnitude.hop
    recipe = AS_PUBLISHED | {"batch_size": 128, "lr": 1e-3, "weight_decay": 0}

    def __init__(self, outputs: int, width: PositiveInt = 32) -> None:
        super().__init__()
        self.mel = MelMagnitude()
        self.stages = nn.Sequential(
            *(*_pair(1, width), nn.MaxPool2d(3), nn.Dropout(0.25)),
            *(*_pair(width, 2 * width), nn.MaxPool2d(3), nn.Dropout(0.25)),
            *(*_pair(2 * width, 4 * width), nn.MaxPool2d(3), nn.Dropout(0.25)),
            *_pair(4 * width, 8 * width),
        )
        self.head = nn.Sequential(
            nn.Linear(8 * width, 1024),
            nn.LeakyReLU(SLOPE),
            nn.Dropout(0.5),
            nn.Linear(1024, outputs),
        )
        for name, weight in self.named_parameters():
            (nn.init.zeros_ if name.endswith("bias") else nn.init.xavier_uniform_)(weight)
        self.stages.to(memory_format=torch.channels_last)

    def forward(self, audio: Tensor) -> Tensor:
        peaks = audio.abs().amax(dim=1, keepdim=True).clamp(min=QUIETEST)
        bands = (self.mel(audio / peaks) + FLOOR).log()
        return self.head(self.stages(bands[:, None]).amax(dim=(2, 3)))


def _pair(inputs: int, outputs: int) -> list[nn.Module]:
    """Padded by two, as published, so that each convolution grows the map."""
    return [
        *(nn.Conv2d(inputs, outputs, 3, padding=2), nn.LeakyReLU(SLOPE, inplace=True)),
        *(nn.Conv2d(outputs, outputs, 3, padding=2), nn.LeakyReLU(SLOPE, inplace=True)),
    ]
