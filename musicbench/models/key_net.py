"""Key from pitch classes. Both models give 24 logits: C major up to B major, then the minors."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from musicbench.models.frontends import LogSpectrogram, Stft, looped, pitch_filters

RATE, FFT_SIZE, HOP = 11_025, 4096, 2048
LOWEST, OCTAVES, STEPS = 24, 6, 3  # from C1, in steps a semitone
CHORD_FRAMES = 4
# The probe-tone ratings of Krumhansl and Kessler 1982, from the tonic up.
PROFILES = (
    (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88),
    (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17),
)


class Circular(nn.Module):
    """On `[..., 12, features]`: each pitch class sees all twelve, by their interval from it."""

    intervals: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(12 * inputs, outputs)
        intervals = (torch.arange(12)[:, None] + torch.arange(12)) % 12
        self.register_buffer("intervals", intervals.flatten(), persistent=False)

    def forward(self, classes: Tensor) -> Tensor:
        seen = classes.index_select(-2, self.intervals).unflatten(-2, (12, 12))
        return self.linear(seen.flatten(-2))


class KeyNet(nn.Module):
    """No weight belongs to one pitch class, so what it learns in one key it knows in all."""

    name = "key-net"
    about = "A small network that treats all pitch classes alike"
    tasks = ("key",)
    sample_rate, window, training_window = RATE, 60 * RATE, 79 * HOP
    whole_clips = True
    recipe = {"batch_size": 16, "lr": 5e-3, "weight_decay": 1.0}

    def __init__(self, outputs: int, width: PositiveInt = 24) -> None:
        super().__init__()
        pitches = LOWEST + (torch.arange(12 * OCTAVES * STEPS) - STEPS // 2) / STEPS
        filters = pitch_filters(FFT_SIZE, pitches, 1 / STEPS, RATE)
        self.spectrogram = LogSpectrogram(filters, HOP, floor=3e-5)
        self.notes = nn.Sequential(
            nn.Conv2d(1, 8, (3, 5 * STEPS), (1, STEPS), (1, 2 * STEPS), bias=False),
            nn.BatchNorm2d(8),
            nn.ReLU(inplace=True),
        )
        self.registers = nn.Sequential(nn.Linear(8 * OCTAVES, 8), nn.ReLU())
        self.chords = nn.Sequential(Circular(8, width), nn.ReLU(), nn.Dropout(0.3))
        self.changes = nn.Sequential(Circular(2 * width, width), nn.ReLU())
        self.keys = nn.Sequential(nn.Dropout(0.3), Circular(width, len(PROFILES)))

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> Tensor:
        audio = looped(audio, lengths, max(audio.shape[1], self.training_window))
        return self.rate(self.spectrogram(audio))

    def rate(self, pitches: Tensor) -> Tensor:
        """From `[batch, frames, pitches]`."""
        notes = self.notes(pitches[:, None]).unflatten(3, (OCTAVES, 12))
        classes = self.registers(notes.permute(0, 2, 4, 1, 3).flatten(3))  # [batch, frames, 12, 8]
        chords = self.chords(classes).unfold(1, CHORD_FRAMES, CHORD_FRAMES).mean(dim=-1)
        changes = self.changes(torch.cat([chords[:, :-1], chords[:, 1:]], dim=-1))
        return self.keys((chords[:, 1:] + changes).mean(dim=1)).mT.flatten(1)


class Krumhansl(nn.Module):
    """The correlation of a recording's pitch classes with each key's profile. It learns nothing."""

    name = "krumhansl"
    about = "Correlation with Krumhansl and Kessler's key profiles"
    tasks = ("key",)
    trains = False
    sample_rate, window = RATE, 600 * RATE
    whole_clips = True
    cpu_windows = 1
    filters: Tensor
    templates: Tensor

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.stft = Stft(FFT_SIZE, HOP)
        filters = pitch_filters(FFT_SIZE, torch.arange(36.0, 96), 0.5, RATE)
        keys = [torch.tensor(profile).roll(tonic) for profile in PROFILES for tonic in range(12)]
        self.register_buffer("filters", filters, persistent=False)
        self.register_buffer("templates", _standard(torch.stack(keys)), persistent=False)

    def forward(self, audio: Tensor) -> Tensor:
        pitches = (self.stft(audio) @ self.filters).sqrt().sum(dim=1)
        return _standard(pitches.unflatten(1, (-1, 12)).sum(dim=1)) @ self.templates.T


def _standard(rows: Tensor) -> Tensor:
    return nn.functional.normalize(rows - rows.mean(dim=1, keepdim=True), dim=1)
