"""The plain baseline of piano transcription: an LSTM that reads 156 frames of 64 ms in order."""

from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from musicbench.models.frontends import LogMel


class VelocityLstm(nn.Module):
    name = "velocity-lstm"
    about = "An LSTM that predicts one roll of velocities, in frames of 64 ms"
    tasks = ("transcription",)
    taught_by = "musicbench.tasks.piano_rolls:VelocityRoll"
    sample_rate = 16_000
    hop = 1024
    window = 156 * hop - 1  # one more sample would start a 157th frame
    recipe = {"batch_size": 16, "lr": 1e-3, "weight_decay": 0.0}

    def __init__(self, outputs: int, width: PositiveInt = 256) -> None:
        super().__init__()
        self.mel = LogMel(self.hop)
        self.norm = nn.BatchNorm1d(LogMel.bands)
        self.lstm = Lstm(LogMel.bands, width, num_layers=2)
        self.head = nn.Linear(width, outputs)
        nn.init.constant_(self.head.bias, -4)  # most keys are silent

    def forward(self, audio: Tensor) -> Tensor:
        return self.head(self.lstm(self.norm(self.mel(audio).mT).mT))


class BinaryLstm(VelocityLstm):
    name = "binary-lstm"
    about = "An LSTM that predicts only which keys sound, in frames of 64 ms"
    tasks = ("transcription",)
    taught_by = "musicbench.tasks.piano_rolls:BinaryRoll"


class Lstm(nn.Module):
    """Always float32: under bfloat16 autocast cuDNN takes float16, where gradients underflow."""

    def __init__(self, inputs: int, width: int, **options: Any) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width, batch_first=True, **options)

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return self.lstm(features.float())[0]
