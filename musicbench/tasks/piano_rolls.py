"""The targets and decoding of earlier transcribers, which round times to whole frames."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from musicbench.formats.midi import DRUMS, KEYS, LOWEST_KEY, Notes
from musicbench.tasks.rolls import Found, first_after, hold
from musicbench.tasks.transcription import ROLLS, USUAL_VELOCITY, Transcription


class WholeFrames(Transcription):
    def keys_in_window(self, reference: Notes, start: float) -> list[tuple[int, int, int, float]]:
        """Key, first frame, the frame after the last, and velocity. No note is shorter than one."""
        return [
            (pitch - LOWEST_KEY, round(begins), max(round(ends), round(begins) + 1), velocity)
            for begins, ends, pitch, velocity, program in self.in_window(reference, start)
            if program < DRUMS and 0 <= pitch - LOWEST_KEY < KEYS
        ]


class VelocityRoll(WholeFrames):
    """One roll that holds each sounding key's velocity. A key struck again goes unnoticed."""

    thresholds: tuple[float, ...] = (0.05, 0.1, 0.15, 0.2, 0.3)

    @classmethod
    def outputs(cls, labels: Sequence[str]) -> int:
        return KEYS

    def target(self, reference: Notes, start: float) -> Tensor:
        roll = np.zeros((self.frames, KEYS), dtype=np.float32)
        for key, begins, ends, velocity in self.keys_in_window(reference, start):
            hold(roll, key, begins, ends, velocity)
        return torch.from_numpy(roll)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(logits, targets)

    def decode(self, activation: np.ndarray, threshold: float) -> Notes:
        found = runs(activation > threshold, activation > threshold)
        spans = zip(found.keys, found.peaks, found.offsets, strict=True)
        return self.as_notes(found, [127 * activation[a:b, key].max() for key, a, b in spans])


class BinaryRoll(VelocityRoll):
    thresholds = (0.1, 0.2, 0.3, 0.4, 0.5)

    def target(self, reference: Notes, start: float) -> Tensor:
        return super().target(reference, start).sign()

    def decode(self, activation: np.ndarray, threshold: float) -> Notes:
        return self.as_notes(runs(activation > threshold, activation > threshold), USUAL_VELOCITY)


class OnsetAndFrameRolls(WholeFrames):
    """Hawthorne et al. 2019. Velocity is linear, and offsets only guide the frames."""

    @classmethod
    def outputs(cls, labels: Sequence[str]) -> int:
        return ROLLS * KEYS

    def target(self, reference: Notes, start: float) -> Tensor:
        frames = np.zeros((self.frames, self.width), dtype=np.float32)
        onsets, sounding, offsets, velocities = self.parts(frames)[0]
        for key, begins, ends, velocity in self.keys_in_window(reference, start):
            hold(onsets, key, begins, begins + 1)
            hold(sounding, key, begins, ends)
            hold(offsets, key, ends, ends + 1)
            hold(velocities, key, begins, begins + 1, velocity)
        return torch.from_numpy(frames)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        events = binary_cross_entropy_with_logits(logits[..., :-KEYS], targets[..., :-KEYS])
        onsets, misses = targets[..., :KEYS], (logits - targets)[..., -KEYS:]
        return (ROLLS - 1) * events + (onsets * misses.square()).sum() / onsets.sum().clamp(min=1)

    def activate(self, logits: Tensor) -> Tensor:
        logits[..., :-KEYS].sigmoid_()
        return logits

    def decode(self, activation: np.ndarray, threshold: float) -> Notes:
        onset, sounding, _, velocity = self.parts(activation)[0]
        struck = onset > threshold
        found, attacks = runs(struck, struck | (sounding > 0.5)), runs(struck, struck)
        spans = zip(attacks.keys, attacks.peaks, attacks.offsets, strict=True)
        return self.as_notes(found, [127 * velocity[a:b, key].mean() for key, a, b in spans])


def runs(struck: np.ndarray, sounding: np.ndarray) -> Found:
    """A note starts where `struck` turns true, and lasts while `sounding`, or until the next."""
    # Keys lie end to end on one line, with a silent frame after each.
    line, held = (np.pad(each.T, ((0, 0), (0, 1))).ravel() for each in (struck, sounding))
    rises = line & ~np.roll(line, 1)
    begins = np.flatnonzero(rises)
    keys, onsets = np.divmod(begins, len(struck) + 1)
    return Found(keys, onsets, onsets, onsets + first_after(rises | ~held, begins) - begins)
