"""A tempo model that rates every candidate tempo with the same small network.

It learns a few onset curves. For each candidate it measures how strongly they repeat at the beat
and at its multiples and fractions. Sharing weights across tempi lets it learn from few songs.
"""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from musicbench.models.frontends import LogSpectrogram, mel_filters
from musicbench.scoring.tempo import SLOWEST_BPM

BANDS, HOP, FRAME_RATE, FRAMES = 40, 200, 80, 801
CURVES = 8
LAGS_IN_BEATS = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 3 / 2, 2, 3, 4, 6, 8)


class PeriodicityNet(nn.Module):
    """Output `i` stands for `SLOWEST_BPM + i` beats per minute."""

    name = "periodicity-net"
    about = "Rates each tempo by the periodicity of learned onsets"
    tasks = ("tempo",)
    sample_rate = HOP * FRAME_RATE
    window = HOP * (FRAMES - 1)
    recipe = {"batch_size": 16, "lr": 5e-3, "weight_decay": 0.05}

    def __init__(self, outputs: int, width: PositiveInt = 48) -> None:
        super().__init__()
        filters = mel_filters(512, BANDS, self.sample_rate)
        self.spectrogram = LogSpectrogram(filters, HOP, floor=1e-5)
        self.onsets = nn.Sequential(
            nn.BatchNorm1d(2 * BANDS),
            *_layer(2 * BANDS, 32, 3),
            nn.Conv1d(32, CURVES, 5, padding=2),
        )
        self.rater = TempoRater(CURVES, FRAME_RATE, FRAMES, outputs, width)

    def forward(self, audio: Tensor) -> Tensor:
        bands = self.spectrogram(audio).transpose(1, 2)  # [batch, bands, frames]
        rises = bands.diff(dim=2, prepend=bands[..., :1]).relu()
        return self.rater(self.onsets(torch.cat([bands, rises], dim=1)))


class TempoRater(nn.Module):
    """From curves `[batch, curves, frames]` to a logit for each tempo."""

    at_lags: Tensor
    octaves: Tensor

    def __init__(self, curves: int, frame_rate: float, frames: int, tempi: int, width: int) -> None:
        super().__init__()
        bpm = SLOWEST_BPM + torch.arange(tempi)
        lags = torch.tensor(LAGS_IN_BEATS)[:, None] * 60 * frame_rate / bpm
        interpolation = (1 - (torch.arange(frames)[:, None] - lags.flatten()).abs()).clamp(min=0)
        self.register_buffer("at_lags", interpolation, persistent=False)
        self.register_buffer("octaves", torch.log2(bpm / 120), persistent=False)
        self.evidence = nn.Sequential(*_layer(curves * len(LAGS_IN_BEATS) + 1, width, 1))
        self.rating = nn.Sequential(*_layer(2 * width, width, 3), nn.Conv1d(width, 1, 1))

    def forward(self, curves: Tensor) -> Tensor:
        repeats = (_autocorrelation(curves) @ self.at_lags).view(len(curves), -1, len(self.octaves))
        octaves = self.octaves.expand(len(curves), 1, -1)
        evidence = self.evidence(torch.cat([repeats, octaves], dim=1))  # [batch, width, tempi]
        rivals = evidence.amax(dim=2, keepdim=True).expand_as(evidence)
        return self.rating(torch.cat([evidence, rivals], dim=1))[:, 0]


def _layer(inputs: int, outputs: int, kernel: int) -> list[nn.Module]:
    convolution = nn.Conv1d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return [convolution, nn.BatchNorm1d(outputs), nn.ReLU(inplace=True)]


def _autocorrelation(curves: Tensor) -> Tensor:
    """Along the last axis, with 1 at lag 0."""
    curves, frames = curves.float(), curves.shape[-1]
    size = 1 << (2 * frames).bit_length()
    spectrum = torch.fft.rfft(curves - curves.mean(dim=-1, keepdim=True), size)
    correlation = torch.fft.irfft(spectrum.real.square() + spectrum.imag.square())[..., :frames]
    return correlation / (correlation[..., :1] + 1e-3)
