"""Onsets and Frames, in the larger form of Hawthorne et al. 2019, which has an offset head."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from musicbench.formats.midi import KEYS
from musicbench.models.frontends import LogMel
from musicbench.models.roll_lstm import Lstm


class OnsetsAndFrames(nn.Module):
    """A frame's outputs are the onset, frame and offset logits, and then the velocities."""

    name = "onsets-and-frames"
    about = "Hawthorne et al. 2019, the field's reference"
    tasks = ("transcription",)
    taught_by = "musicbench.tasks.piano_rolls:OnsetAndFrameRolls"
    sample_rate = 16_000
    hop = 512
    cpu_windows = 2
    recipe = {"batch_size": 8, "lr": 6e-4, "weight_decay": 0.0, "clip_norm": 3.0}

    def __init__(self, outputs: int, width: PositiveInt = 48, frames: PositiveInt = 640) -> None:
        super().__init__()
        self.window, features = frames * self.hop, 16 * width
        self.mel = LogMel(self.hop)
        self.onset, self.offset = (
            nn.Sequential(
                Acoustic(width), Lstm(features, features // 2, bidirectional=True), _keys(features)
            )
            for _ in range(2)
        )
        self.activation = nn.Sequential(Acoustic(width), _keys(features))
        self.velocity = nn.Sequential(Acoustic(width), nn.Linear(features, KEYS))
        self.frame = nn.Sequential(
            Lstm(3 * KEYS, features // 2, bidirectional=True), _keys(features)
        )

    def forward(self, audio: Tensor) -> Tensor:
        mel = self.mel(audio)
        onset, offset = self.onset(mel), self.offset(mel)
        evidence = torch.cat([onset.detach(), offset.detach(), self.activation(mel)], dim=2)
        return torch.cat([onset, self.frame(evidence.sigmoid()), offset, self.velocity(mel)], dim=2)


class Acoustic(nn.Module):
    """From `[batch, frames, bands]` to `[batch, frames, 16 * width]`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            *_layer(1, width),
            *(*_layer(width, width), nn.MaxPool2d((1, 2)), nn.Dropout(0.25)),
            *(*_layer(width, 2 * width), nn.MaxPool2d((1, 2)), nn.Dropout(0.25)),
        )
        self.dense = nn.Sequential(
            nn.Linear(2 * width * (LogMel.bands // 4), 16 * width), nn.Dropout(0.5)
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, mel: Tensor) -> Tensor:
        return self.dense(self.convolutions(mel[:, None]).movedim(1, 3).flatten(2))


def _layer(inputs: int, outputs: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    ]


def _keys(features: int) -> nn.Module:
    layer = nn.Linear(features, KEYS)
    nn.init.constant_(layer.bias, -4)  # most keys are silent
    return layer
