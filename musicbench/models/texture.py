"""Fixed statistics of ten seconds of music: its timbre, how that moves, its pulse and harmony.

Nothing here is learned, which suits datasets of a few hundred clips.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torchaudio.functional import create_dct

from musicbench.models.frontends import Stft, level, looped, mel_filters, pitch_filters

RATE, HOP, FRAMES, BANDS, FFT_SIZE = 16_000, 160, 1000, 128, 1024
FLOOR, TINY = 1e-7, 1e-6
REGION, REGION_STEP = 32, 24  # bands
RIPPLES = 0, 1, 3, 6, 10, 17  # edges, in cycles across a region
LAGS = (2 ** torch.linspace(3.3, 8.9, 13)).round().int().tolist()  # edges, from 0.1 to 4.8 s
CHORD_LAGS = 5, 12, 25, 50, 100, 200, 400


class Texture(nn.Module):
    """From audio `[batch, window]` to `[batch, size]`."""

    name = "texture-ridge"
    about = "A ridge regression from texture statistics to label vectors, calibrated"
    tasks = ("zero-shot",)
    taught_by = "musicbench.tasks.zero_shot_learners:Ridge"
    sample_rate, window, size = RATE, FRAMES * HOP, 738
    whole_clips = True
    cpu_windows = 3
    mels: Tensor
    pitches: Tensor
    cosines: Tensor
    rates: Tensor
    ripples: Tensor
    taper: Tensor

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.stft = Stft(FFT_SIZE, HOP)
        octaves = torch.fft.rfftfreq(FRAMES, HOP / RATE).clamp(min=0.01).log2()[:, None]
        rates = (1 - 1.5 * (octaves - torch.linspace(-2, 6, 13)[1:-1]).abs()).clamp(min=0)
        cycles = torch.fft.fftfreq(REGION, 1 / REGION).abs()
        constants = {
            "mels": mel_filters(FFT_SIZE, BANDS, RATE) / (FLOOR * FFT_SIZE**2),
            "pitches": pitch_filters(FFT_SIZE, torch.arange(48.0, 96), 1, RATE),
            "cosines": create_dct(20, BANDS, "ortho"),
            "rates": rates / rates.sum(dim=0),
            "ripples": torch.stack([(a <= cycles) & (cycles < b) for a, b in pairwise(RIPPLES)]),
            "taper": torch.hann_window(FRAMES),
        }
        for name, value in constants.items():
            self.register_buffer(name, value.float(), persistent=False)

    def window_starts(self, samples: int) -> list[int]:
        """Side by side, and overlapping only as far as covering the recording takes."""
        count = max(1, round(samples / self.window + 0.45))
        return torch.linspace(0, max(0, samples - self.window), count).long().tolist()

    @torch.no_grad()
    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> Tensor:
        audio = looped(audio.float(), lengths, self.window)
        at_once = self.cpu_windows if audio.is_cpu else len(audio)  # a few stay in the CPU's cache
        with torch.autocast(audio.device.type, enabled=False):
            return torch.cat([self._statistics(part) for part in audio.split(at_once)])

    def _statistics(self, audio: Tensor) -> Tensor:
        power = self.stft(audio / level(audio))[:, :FRAMES]
        bands = (power @ self.mels).log1p().mT.contiguous()  # [batch, bands, frames]
        mean = bands.mean(dim=2, keepdim=True)
        moving = bands - mean
        parts = [
            _pooled(mean, 64),
            *self._timbre(moving),
            *self._modulation(moving),
            _pulse(moving),
            *_harmony((power @ self.pitches).sqrt().mT),
        ]
        return torch.cat([part.flatten(1) for part in parts], dim=1)

    def _timbre(self, bands: Tensor) -> list[Tensor]:
        """How far and how fast the bands and cepstra move, and which cepstra move together."""
        cepstra = self.cosines.T @ bands
        changes = _pooled(bands, 64).diff(), cepstra, cepstra.diff(), _change(cepstra, 8)
        unit = nn.functional.normalize(cepstra[:, :16], dim=2)
        rows, columns = torch.triu_indices(16, 16, 1)
        spreads = [_log(torch.linalg.vector_norm(each, dim=2)) for each in changes]
        return [*spreads, (unit @ unit.mT)[:, rows, columns]]

    def _modulation(self, bands: Tensor) -> list[Tensor]:
        """Energy by region, ripple and rate; and how peaked each rate is, as a steady beat's is."""
        regions = bands.unfold(1, REGION, REGION_STEP).mT
        across = torch.hann_window(REGION + 2, device=bands.device)[1:-1, None]
        joint = _power(torch.fft.rfft2(regions * (across * self.taper.sqrt())))
        broad = _power(torch.fft.rfft(_pooled(bands, 8) * self.taper))
        peaked = _log(broad @ self.rates) - 2 * _log(broad.sqrt() @ self.rates)
        return [_log(self.ripples @ (joint @ self.rates)), peaked]


def _pulse(bands: Tensor) -> Tensor:
    """How well the onsets repeat, in four regions and twelve ranges of lag."""
    onsets = _change(bands, 3).clamp(min=0)
    spectra = _power(torch.fft.rfft(onsets - onsets.mean(dim=2, keepdim=True), 1536))
    echoes = torch.fft.irfft(_pooled(spectra, 4))
    strongest = torch.stack([echoes[..., a:b].amax(dim=2) for a, b in pairwise(LAGS)], dim=2)
    return strongest / (echoes[..., :1] + TINY)


def _harmony(pitches: Tensor) -> list[Tensor]:
    """The shapes of chords and of the scale in any key, and how soon the chords change."""
    chroma = pitches.unflatten(1, (-1, 12)).sum(dim=1)
    chroma = (chroma - chroma.mean(dim=1, keepdim=True)) / (chroma.sum(dim=1, keepdim=True) + TINY)
    shapes, unit = torch.fft.rfft(chroma, dim=1)[:, 1:], nn.functional.normalize(chroma, dim=1)
    lasting = [(unit[..., lag:] * unit[..., :-lag]).sum(dim=1).mean(dim=1) for lag in CHORD_LAGS]
    return [_log(shapes.abs().mean(dim=2)), shapes.mean(dim=2).abs(), torch.stack(lasting, dim=1)]


def _pooled(bands: Tensor, count: int) -> Tensor:
    return bands.unflatten(1, (count, -1)).mean(dim=2)


def _change(values: Tensor, frames: int) -> Tensor:
    return values[..., frames:] - values[..., :-frames]


def _power(spectrum: Tensor) -> Tensor:
    return torch.addcmul(spectrum.real.square(), spectrum.imag, spectrum.imag)


def _log(values: Tensor) -> Tensor:
    return (values + TINY).log()
