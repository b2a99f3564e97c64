"""The network of Schreiber and Müller 2018, "A Single-Step Approach to Musical Tempo Estimation
Using a Convolutional Neural Network", with the windows and the scaling of its released code.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torchaudio.functional import melscale_fbanks

from musicbench.models.frontends import Stft
from musicbench.models.long_filters import LongFilters, elu_

FFT_SIZE, HOP, BANDS, FRAMES = 1024, 512, 40, 256
SHORT_FILTERS, LONG_FILTERS, BOTTLENECK, DENSE = 16, 24, 36, 64
LENGTHS = (32, 64, 96, 128, 192, 256)
POOLS = (5, 2, 2, 2)
EPSILON = 1e-3  # Keras's, in batch normalisation


class TempoCnn(nn.Module):
    name = "tempo-cnn"
    about = "Schreiber and Müller 2018, with its long filters computed by FFT"
    tasks = ("tempo",)
    sample_rate = 11_025
    window = (FRAMES - 1) * HOP + FFT_SIZE
    stretches = tuple(step / 25 for step in range(20, 31))  # "scale and crop": 0.8, 0.84 ... 1.2
    recipe = {"batch_size": 16, "lr": 5e-4, "weight_decay": 0.05}
    cpu_windows = 16  # each pass reads 55 MB of filters
    mel_filters: Tensor

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.stft = Stft(FFT_SIZE, HOP)
        # The lower half of the filters for twice the rate: torchaudio rounds half of an odd one.
        filters = melscale_fbanks(
            FFT_SIZE + 1, 20, 5000, BANDS, 2 * self.sample_rate, "slaney", "slaney"
        )
        self.register_buffer("mel_filters", filters[: FFT_SIZE // 2 + 1], persistent=False)
        self.short = nn.Sequential(*map(ShortFilters, (1, SHORT_FILTERS, SHORT_FILTERS)))
        inputs = SHORT_FILTERS, BOTTLENECK, BOTTLENECK, BOTTLENECK
        self.multi: Any = nn.Sequential(*map(MultiFilter, inputs, POOLS))
        self.norm = nn.BatchNorm2d(BOTTLENECK, EPSILON)
        self.dense: Any = nn.Sequential(
            nn.Dropout(0.5),
            *(nn.Linear(FRAMES * BOTTLENECK, DENSE), nn.ELU(), nn.BatchNorm1d(DENSE, EPSILON)),
            *(nn.Linear(DENSE, DENSE), nn.ELU(), nn.BatchNorm1d(DENSE, EPSILON)),
            nn.Linear(DENSE, outputs),
        )
        self.short.to(memory_format=torch.channels_last)
        self._start_as_a_tempogram()

    def window_starts(self, samples: int) -> range:
        """Half a window apart. Less than half a window at the end goes unheard."""
        last = max(0, samples // HOP + 1 - FRAMES) * HOP
        return range(-FFT_SIZE // 2, last, FRAMES // 2 * HOP)

    def survey(self, batches: Iterable[Tensor]) -> dict[str, Tensor]:
        """A recording's windows share one scale."""
        # As floats: a small tensor kept from each batch would pin a gigabyte of freed memory.
        peak = max(self.mel(windows).max().item() for windows in batches)
        return {"peak": self.mel_filters.new_tensor(peak)}

    def forward(
        self, audio: Tensor, stretch: Tensor | None = None, peak: Tensor | None = None
    ) -> Tensor:
        mel = self.mel(audio, stretch)
        peak = mel.amax(dim=(1, 2), keepdim=True) if peak is None else peak
        return self.classify(mel / peak.clamp(min=1e-9))

    def mel(self, audio: Tensor, stretch: Tensor | None = None) -> Tensor:
        """Magnitudes `[batch, bands, frames]`, of the frames that lie wholly inside the window."""
        with torch.autocast(audio.device.type, enabled=False):
            power = self.stft(audio, stretch, FRAMES + 1)[:, 1 : FRAMES + 1]
            return self.mel_filters.T @ power.sqrt().mT

    def classify(self, mel: Tensor) -> Tensor:
        features = self.norm(self.multi(self.short(mel[:, None])))  # [batch, channels, 1, frames]
        return self.dense(features[:, :, 0].mT.flatten(1))

    @torch.no_grad()
    def _start_as_a_tempogram(self) -> None:
        """From plain random weights, this network needs thousands of songs to find periodicity.

        So the first three modules start by passing their input on, the last with a wave in each
        filter, and the first dense layer by averaging over time. Every weight trains from there.
        """
        for module in self.multi:
            for bank in module.filters.banks:
                filters, channels, length = bank.weight.shape
                if module is self.multi[-1]:
                    taps = 3 * _waves(filters, length, self.sample_rate / HOP)
                else:
                    taps = (torch.arange(length) == (length - 1) // 2).expand(filters, -1)
                bank.weight.copy_(torch.randn(filters, channels, 1) / channels**0.5 * taps[:, None])
        at_any_time = 8 * torch.randn(DENSE, BOTTLENECK) / BOTTLENECK**0.5 / FRAMES
        self.dense[1].weight.copy_(at_any_time.repeat(1, FRAMES))


def _waves(count: int, length: int, frame_rate: float) -> Tensor:
    """Tapered cosines of unit norm, with random phases and rates from 0.7 to 8 Hz."""
    hertz = 0.7 * (8 / 0.7) ** torch.rand(count, 1)
    turns = hertz * torch.arange(length) / frame_rate + torch.rand(count, 1)
    return nn.functional.normalize(torch.hann_window(length) * torch.cos(2 * torch.pi * turns))


class ShortFilters(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm: Any = nn.BatchNorm2d(channels, EPSILON)
        self.filters = nn.Conv2d(channels, SHORT_FILTERS, (1, 5), padding="same")

    def forward(self, features: Tensor) -> Tensor:
        if self.training:
            return elu_(self.filters(self.norm(features)))
        # The norm is now a fixed scale and shift, which the filters can absorb. The padding is not
        # shifted, so the two frames at each edge need a bias of their own.
        zeros = features.new_zeros(1, features.shape[1], 1, 5)
        biases = self.filters(self.norm(zeros))
        scale = self.norm.weight / (self.norm.running_var + EPSILON).sqrt()
        weights = self.filters.weight * scale[:, None, None]
        filtered = nn.functional.conv2d(features, weights, biases[0, :, 0, 2], padding="same")
        filtered[..., [0, 1, -2, -1]] += biases[..., [0, 1, 3, 4]] - biases[..., 2:3]
        return elu_(filtered)


class MultiFilter(nn.Module):
    """Pools the bands of `[batch, channels, bands, frames]`, then filters each along time."""

    def __init__(self, channels: int, pool: int) -> None:
        super().__init__()
        self.pool = pool
        self.norm = nn.BatchNorm2d(channels, EPSILON)
        self.filters = LongFilters(channels, LENGTHS, LONG_FILTERS, BOTTLENECK, FRAMES)

    def forward(self, features: Tensor) -> Tensor:
        groups = features.movedim(1, 3).unflatten(
            1, (-1, self.pool)
        )  # summed as they lie in memory
        rows = self.norm(groups.sum(dim=2).movedim(3, 1) / self.pool).transpose(1, 2).flatten(0, 1)
        return self.filters(rows).unflatten(0, (len(features), -1)).transpose(1, 2)
