"""Augmentations of a batch of audio `[batch, samples]`. Each window gets its own draw."""

import math
from functools import cache

import soxr
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from musicbench.models.frontends import level

MOST_DETUNING = 3e-4  # half a cent, or a millisecond in three seconds


def slow(audio: Tensor, factors: Tensor, length: int, rate: int) -> Tensor:
    """The first `length` samples of each row, played so as to last its factor times as long."""
    if audio.is_cuda:
        return slow_by_fft(audio, factors, length)
    slowed = audio[:, :length].clone()
    for row, factor in enumerate(factors.tolist()):  # on a CPU, soxr is six times as fast
        if factor != 1:
            samples = soxr.resample(audio[row].numpy(), rate, rate * factor, quality="MQ")
            slowed[row] = torch.from_numpy(samples[:length])
    return slowed


def slow_by_fft(audio: Tensor, factors: Tensor, length: int) -> Tensor:
    slowed, listed = audio[:, :length].clone(), factors.tolist()
    for factor in set(listed) - {1}:
        rows = [row for row, each in enumerate(listed) if each == factor]
        before, after = _transform_sizes(length, factor)
        spectrum = torch.fft.rfft(audio[rows], before, norm="forward")
        slowed[rows] = torch.fft.irfft(spectrum, after, norm="forward")[:, :length]
    return slowed


@cache
def _transform_sizes(length: int, factor: float) -> tuple[int, int]:
    """Two sizes that transform quickly, in very nearly that ratio."""
    after = length + 256  # the transform joins the two ends, and they ring
    while True:
        after = next_fast_len(after + 1)
        before = next_fast_len(math.ceil(after / factor * (1 - MOST_DETUNING)))
        if abs(after / before / factor - 1) <= MOST_DETUNING:
            return before, after


def add_noise(audio: Tensor, snr_db: tuple[float, float]) -> Tensor:
    gain = 10 ** (-audio.new_empty(len(audio), 1).uniform_(*snr_db) / 20)
    # One row of noise serves the batch: drawing it is the slow part on a CPU.
    return torch.addcmul(audio, gain * level(audio), torch.randn_like(audio[0]))


def change_gain(audio: Tensor, most_db: float) -> Tensor:
    return audio * 10 ** (audio.new_empty(len(audio), 1).uniform_(-most_db, most_db) / 20)


def equalise(audio: Tensor, most_db: float) -> Tensor:
    """Boost or cut each octave at random, as another microphone or instrument would."""
    spectrum = torch.fft.rfft(audio)
    octaves = torch.linspace(0, 1, spectrum.shape[1], device=audio.device).clamp(min=2**-8).log2()
    knots = torch.arange(-8, 1, device=audio.device)[:, None]
    with torch.autocast(audio.device.type, enabled=False):
        decibels = audio.new_empty(len(audio), len(knots)).uniform_(-most_db, most_db)
        gain = 10 ** (decibels / 20) @ (1 - (octaves - knots).abs()).clamp(min=0)
    return torch.fft.irfft(spectrum * gain, audio.shape[1])


def reverberate(audio: Tensor, sample_rate: int, longest_seconds: float) -> Tensor:
    """Add a decaying tail of random length and strength. The direct sound stays where it is."""
    time = torch.arange(round(longest_seconds * sample_rate), device=audio.device) / sample_rate
    decay, strength = torch.rand(2, len(audio), 1, device=audio.device)
    response = torch.randn_like(time) * torch.exp(
        -7 * time / (longest_seconds * (0.2 + 0.8 * decay))
    )
    response *= strength / response.norm(dim=1, keepdim=True)
    response[:, 0] = 1
    size = 1 << (audio.shape[1] + len(time)).bit_length()
    wet = torch.fft.irfft(torch.fft.rfft(audio, size) * torch.fft.rfft(response, size))
    return wet[:, : audio.shape[1]]
