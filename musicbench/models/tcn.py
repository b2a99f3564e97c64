"""One temporal convolutional network for beats, downbeats and tempo, after Böck and Davies 2020.

It runs at 50 frames a second, not 100. Its tempo head rates the periodicity of the network's own
curves, where theirs pools features over time: that needs far fewer songs to learn from.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from musicbench.models.frontends import LogSpectrogram, mel_filters
from musicbench.models.periodicity_net import TempoRater
from musicbench.scoring.tempo import FASTEST_BPM, SLOWEST_BPM

BANDS, FRAME_RATE, FRAMES = 64, 50, 601
DILATIONS = (1, 2, 4, 8, 16, 32, 64)
CURVES = 8  # the first two are the beat and the downbeat
MOST_SHIFT, WIDEST_MASK = 3, 16  # in bands


class Tcn(nn.Module):
    """Gives `beat`, the beat and downbeat logits of each frame, and `tempo`, of each window."""

    name = "tcn"
    about = "One temporal convolutional network for beats, downbeats and tempo"
    tasks = ("beat", "tempo")
    sample_rate = 16_000
    hop = sample_rate // FRAME_RATE
    window = hop * (FRAMES - 1)
    stretches = tuple(1.25 ** (step / 20) for step in range(-20, 21))
    recipe = {"batch_size": 8, "lr": 5e-3, "weight_decay": 0.05}

    def __init__(self, outputs: int, width: PositiveInt = 32) -> None:
        super().__init__()
        filters = mel_filters(1024, BANDS, self.sample_rate)
        self.spectrogram = LogSpectrogram(filters, self.hop, floor=1e-5)
        self.frontend = nn.Sequential(
            *_pooled(2, 16, pool=4),
            *_pooled(16, 24, pool=2),
            nn.Conv2d(24, width, (BANDS // 8, 1), bias=False),
            nn.BatchNorm2d(width),
        )
        self.blocks = nn.Sequential(*(Block(width, dilation) for dilation in DILATIONS))
        self.curves = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), nn.Conv2d(width, CURVES, 1))
        self.rater = TempoRater(CURVES, FRAME_RATE, FRAMES, FASTEST_BPM - SLOWEST_BPM + 1, 32)
        self.to(memory_format=torch.channels_last)

    def forward(self, audio: Tensor, stretch: Tensor | None = None) -> dict[str, Tensor]:
        bands = self.spectrogram(audio, stretch, FRAMES) / 4  # [batch, frames, bands]
        if self.training:
            bands = _disguised(bands)
        rises = bands.diff(dim=1, prepend=bands[:, :1]).relu()
        picture = torch.stack([bands.mT, 3 * rises.mT], dim=3).permute(0, 3, 1, 2)
        features = self.frontend(picture)  # time comes last: dilation is 5x as fast there on a CPU
        curves = self.curves(self.blocks(features))[:, :, 0]  # [batch, curves, frames]
        beats = curves[:, :2] - 2  # most frames have none
        tempo = self.rater(torch.cat([beats.sigmoid(), curves[:, 2:]], dim=1))
        return {"beat": beats.transpose(1, 2), "tempo": tempo}


class Block(nn.Module):
    """Looks along time at two scales, on features `[batch, width, 1, frames]`."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.scales = nn.ModuleList(
            nn.Conv2d(width, width, (1, 5), padding="same", dilation=(1, each), bias=False)
            for each in (dilation, 2 * dilation)
        )
        self.mix = nn.Sequential(
            nn.BatchNorm2d(2 * width), nn.ReLU(), nn.Dropout2d(0.1), nn.Conv2d(2 * width, width, 1)
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.mix(torch.cat([scale(features) for scale in self.scales], dim=1))


def _pooled(inputs: int, outputs: int, pool: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return [convolution, nn.MaxPool2d((pool, 1)), nn.BatchNorm2d(outputs), nn.ReLU()]


def _disguised(bands: Tensor) -> Tensor:
    """Shift each window's spectrum, tilt it, and silence a part, so that no song is memorised."""
    band = torch.arange(BANDS, device=bands.device)
    shift, tilt, gain, centre, mask = 2 * torch.rand(5, len(bands), 1, 1, device=bands.device) - 1
    source = (band + (MOST_SHIFT * shift).round().long()).clamp(0, BANDS - 1)
    kept = (band - (1 + centre) * BANDS / 2).abs() >= mask * WIDEST_MASK / 2
    offset = 0.4 * gain + tilt * (band / BANDS - 0.5)
    return (bands.gather(2, source.expand_as(bands)) + offset).relu() * kept
