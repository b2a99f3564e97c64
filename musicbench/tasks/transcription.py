"""Piano transcription from three rolls, after Hawthorne et al. 2018: onset, sounding and velocity.

A note starts at a peak of the onset roll, and ends when its key falls silent or is struck again.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from musicbench.formats.midi import KEYS, LOWEST_KEY, NOTE, Notes
from musicbench.tasks import augment
from musicbench.tasks.base import FrameTask

ROLLS = 3
ONSET_WEIGHT = 4  # onsets are rare, and decide the primary metric
SOUNDING_THRESHOLD = 0.4


class Transcription(FrameTask):
    thresholds = (0.2, 0.3, 0.4, 0.5, 0.6)

    @classmethod
    def outputs(cls, labels: Sequence[str]) -> int:
        return ROLLS * KEYS

    def target(self, reference: Notes, start: float) -> Tensor:
        rolls = np.zeros((self.frames, ROLLS, KEYS), dtype=np.float32)
        onsets, sounding, velocities = rolls.transpose(1, 0, 2)
        stop = start + self.frames / self.frame_rate
        heard = reference[(reference["offset"] > start) & (reference["onset"] < stop)]
        for onset, offset, pitch, velocity in heard.tolist():
            if not 0 <= (key := round(pitch) - LOWEST_KEY) < KEYS:
                continue
            begins, ends = (onset - start) * self.frame_rate, (offset - start) * self.frame_rate
            sounding[max(0, round(begins)) : round(ends), key] = 1
            # The two frames around an onset share it, so that decoding can place it between them.
            for frame in range(max(0, int(np.floor(begins))), min(self.frames, int(begins) + 2)):
                if (share := 1 - abs(frame - begins)) > onsets[frame, key]:
                    onsets[frame, key], velocities[frame, key] = share, velocity / 127
        return torch.from_numpy(rolls).flatten(1)

    def augment(self, audio: Tensor) -> Tensor:
        audio = augment.reverberate(audio, self.sample_rate, longest_seconds=1.0)
        return augment.add_noise(augment.equalise(audio, most_db=6), snr_db=(25, 60))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        errors = binary_cross_entropy_with_logits(logits, targets, reduction="none")
        onset, sounding, velocity = errors.split(KEYS, dim=-1)
        is_onset = targets[..., :KEYS]
        return (ONSET_WEIGHT * onset + sounding + velocity * is_onset).mean()

    def decode(self, activation: np.ndarray, threshold: float) -> Notes:
        # Keys first, with a silent frame at each end, so that no search runs on into the next key.
        rolls = np.pad(activation.T, ((0, 0), (1, 1))).reshape(ROLLS, -1)
        onset, sounding, velocity = rolls
        before, here, after = onset[:-2], onset[1:-1], onset[2:]
        strength = here + np.maximum(before, after)
        peaks = 1 + np.flatnonzero((here > before) & (here >= after) & (strength > threshold))
        before, here, after = onset[peaks - 1], onset[peaks], onset[peaks + 1]
        shift = (after - before) / (before + here + after)

        stops = sounding <= SOUNDING_THRESHOLD
        stops[peaks] = True
        stop_frames = np.flatnonzero(stops)
        ends = stop_frames[stop_frames.searchsorted(peaks, "right")]

        keys, frames = np.divmod(peaks, len(activation) + 2)
        notes = np.empty(len(peaks), dtype=NOTE)
        notes["onset"] = np.maximum(0, frames - 1 + shift) / self.frame_rate
        notes["offset"] = (frames - 1 + ends - peaks) / self.frame_rate
        struck_again = np.flatnonzero(keys[1:] == keys[:-1])
        notes["offset"][struck_again] = np.minimum(
            notes["offset"][struck_again], notes["onset"][struck_again + 1]
        )
        notes["pitch"] = LOWEST_KEY + keys
        notes["velocity"] = (127 * velocity[peaks]).round().clip(1, 127)
        return notes[np.argsort(notes["onset"], kind="stable")]
