"""Spectrograms. They run in float32 even under mixed precision."""

import torch
from torch import Tensor, nn
from torchaudio.functional import melscale_fbanks

QUIETEST = 1e-4  # RMS; anything quieter is not turned up further


def level(audio: Tensor) -> Tensor:
    """The RMS `[batch, 1]` of each window."""
    return audio.float().square().mean(dim=-1, keepdim=True).sqrt().clamp(min=QUIETEST)


def unpadded(audio: Tensor, lengths: Tensor | None) -> list[Tensor]:
    """The clips of a batch, each as long as it was."""
    if lengths is None:
        return list(audio)
    return [clip[:end] for clip, end in zip(audio, lengths.tolist(), strict=True)]


def looped(audio: Tensor, lengths: Tensor | None, samples: int) -> Tensor:
    """`[batch, samples]`, with each clip that is shorter played again and again."""
    clips = unpadded(audio, lengths)
    if min(map(len, clips)) >= samples:
        return audio[:, :samples]
    return torch.stack([clip.repeat(-(-samples // len(clip)))[:samples] for clip in clips])


class Stft(nn.Module):
    """From audio `[batch, samples]` to power `[batch, frames, bins]`, in centred Hann frames."""

    taper: Tensor

    def __init__(self, size: int, hop: int) -> None:
        super().__init__()
        self.size, self.hop = size, hop
        self.register_buffer("taper", torch.hann_window(size), persistent=False)

    def forward(self, audio: Tensor, stretch: Tensor | None = None, frames: int = 0) -> Tensor:
        """With `stretch` `[batch]`: the first `frames` of music that lasts that many times as long.

        Only the hop changes, so pitch and attacks stay as they are.
        """
        padded = nn.functional.pad(audio.float(), (self.size // 2, self.size // 2))
        if stretch is None:
            pieces = padded.unfold(1, self.size, self.hop)
        else:
            centres = torch.arange(frames, device=audio.device) * self.hop / stretch[:, None]
            rows = torch.arange(len(audio), device=audio.device)[:, None]
            pieces = padded.unfold(1, self.size, 1)[rows, centres.round().long()]
        spectrum = torch.fft.rfft(pieces * self.taper)
        return torch.addcmul(spectrum.real.square(), spectrum.imag, spectrum.imag)


class LogSpectrogram(nn.Module):
    """From audio `[batch, samples]` to log power `[batch, frames, bands]`, where silence is 0.

    Each window is first brought to one level.
    """

    filters: Tensor

    def __init__(self, filters: Tensor, hop: int, floor: float) -> None:
        """`filters` is `[FFT bins, bands]`. `floor` is relative to the window's mean power."""
        super().__init__()
        size = 2 * (len(filters) - 1)
        self.stft = Stft(size, hop)
        self.register_buffer("filters", filters / (floor * size**2), persistent=False)

    def forward(self, audio: Tensor, stretch: Tensor | None = None, frames: int = 0) -> Tensor:
        with torch.autocast(audio.device.type, enabled=False):
            power = self.stft(audio.float() / level(audio), stretch, frames)
            return (power @ self.filters).log1p()


class LogMel(nn.Module):
    """The front end of Onsets and Frames, for 16 kHz. It keeps the level, which velocity needs."""

    bands = 229
    filters: Tensor

    def __init__(self, hop: int) -> None:
        super().__init__()
        self.stft = Stft(2048, hop)
        filters = melscale_fbanks(1025, 30, 8000, self.bands, 16_000, norm="slaney")
        self.register_buffer("filters", filters, persistent=False)

    def forward(self, audio: Tensor) -> Tensor:
        with torch.autocast(audio.device.type, enabled=False):
            return (self.stft(audio).sqrt() @ self.filters).clamp(min=1e-5).log()


class MelMagnitude(nn.Module):
    """librosa's 128 mel bands of the magnitude, `[batch, bands, frames]`, for 22,050 Hz."""

    sample_rate, hop, bands = 22_050, 512, 128
    filters: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.stft = Stft(1024, self.hop)
        rate = self.sample_rate
        filters = melscale_fbanks(513, 0, rate / 2, self.bands, rate, "slaney", "slaney")
        self.register_buffer("filters", filters, persistent=False)

    def forward(self, audio: Tensor) -> Tensor:
        with torch.autocast(audio.device.type, enabled=False):
            return (self.stft(audio).sqrt() @ self.filters).transpose(1, 2)


def mel_filters(fft_size: int, bands: int, sample_rate: int) -> Tensor:
    return melscale_fbanks(fft_size // 2 + 1, 30, sample_rate / 2, bands, sample_rate)


def pitch_filters(fft_size: int, pitches: Tensor, width: float, sample_rate: int) -> Tensor:
    """Triangles on MIDI `pitches`, `width` semitones to each side but never under one FFT bin."""
    bin_hertz = sample_rate / fft_size
    centres = 440 * 2 ** ((pitches - 69) / 12)
    reach = (centres * (2 ** (width / 12) - 1)).clamp(min=bin_hertz)
    distance = (torch.arange(fft_size // 2 + 1)[:, None] * bin_hertz - centres).abs()
    return (1 - distance / reach).clamp(min=0)
