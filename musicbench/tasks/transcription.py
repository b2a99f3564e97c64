"""Notes from rolls of onsets, sounding keys, offsets and velocities.

A frame's outputs are those four rolls of 88 keys. For one instrument, the pedal's press, state and
release follow. For several, a roll for each says who struck the key, and the drums' onsets follow.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from musicbench.formats.midi import (
    DRUMS,
    FAMILIES,
    FAMILY_SIZE,
    KEYS,
    LOWEST_KEY,
    NOTE,
    PEDAL,
    SUSTAIN_CONTROL,
    Notes,
    sustain,
)
from musicbench.tasks import augment
from musicbench.tasks.base import UNKNOWN
from musicbench.tasks.rolls import Found, find_notes, find_peaks, hold, mark
from musicbench.tasks.windowing import FrameTask

ROLLS, PEDAL_OUTPUTS = 4, 3
LOWEST_DRUM, DRUM_KEYS = 35, 47  # General MIDI's kit
WEIGHTS = (4, 1, 2)  # of onsets, sounding keys and offsets: events are rare
PEDAL_THRESHOLD, PEDAL_SLACK_FRAMES = 0.4, 2
USUAL_VELOCITY, DRUM_FRAMES = 80, 1
PEDAL_GAP = 0.002  # seconds: at one instant a press counts first, so an end must precede it


def pitched_programs(labels: Sequence[str]) -> list[int]:
    """The first program of each family. With no labels, it is a piano."""
    return [FAMILY_SIZE * FAMILIES.index(name) for name in labels if name != "drums"] or [0]


class Transcription(FrameTask):
    thresholds: tuple[float, ...] = (0.2, 0.3, 0.4, 0.5, 0.6)
    # Up to two semitones either way, and a little out of tune.
    slowdowns: Sequence[float] = tuple(
        2 ** ((semitones + detuning) / 12)
        for semitones in range(-2, 3)
        for detuning in (-0.15, 0, 0.15)
    )

    def __init__(self, *given: Any) -> None:
        super().__init__(*given)
        self.programs = pitched_programs(self.scorer.labels)
        self.is_ensemble = len(self.scorer.labels) > 1
        self.width = self.outputs(self.scorer.labels)

    @classmethod
    def outputs(cls, labels: Sequence[str]) -> int:
        if len(labels) > 1:
            return (ROLLS + len(pitched_programs(labels))) * KEYS + DRUM_KEYS
        return ROLLS * KEYS + PEDAL_OUTPUTS

    def parts(self, frames: Any) -> tuple[list[Any], Any]:
        """Views of `[..., outputs]`: the rolls, and the pedal or the drums."""
        rolls = [
            frames[..., first : first + KEYS] for first in range(0, self.width - KEYS + 1, KEYS)
        ]
        return rolls, frames[..., len(rolls) * KEYS :]

    def in_window(
        self, reference: Notes, start: float
    ) -> list[tuple[float, float, int, float, int]]:
        """Onset and offset in frames, whole pitch, velocity from 0 to 1, and program."""
        first, last = start - 1 / self.frame_rate, start + self.frames / self.frame_rate
        heard = reference[(reference["offset"] > first) & (reference["onset"] < last)]
        heard["velocity"][np.isnan(heard["velocity"])] = USUAL_VELOCITY
        rate = self.frame_rate
        return [
            (
                (onset - start) * rate,
                (offset - start) * rate,
                round(pitch),
                velocity / 127,
                int(program),
            )
            for onset, offset, pitch, velocity, program in heard.tolist()
        ]

    def target(self, reference: Notes, start: float) -> Tensor:
        frames = np.zeros((self.frames, self.width), dtype=np.float32)
        (onsets, sounding, offsets, velocities, *players), rest = self.parts(frames)
        if not self.is_ensemble and PEDAL not in reference["program"]:
            rest[:] = UNKNOWN  # its effect may be written into the notes
        player_of = dict(zip(self.programs, players, strict=False))
        for begins, ends, pitch, velocity, program in self.in_window(reference, start):
            if program < DRUMS and 0 <= (key := pitch - LOWEST_KEY) < KEYS:
                velocities[mark(onsets, key, begins), key] = velocity
                hold(sounding, key, begins, ends)
                mark(offsets, key, ends)
                if (player := player_of.get(program - program % FAMILY_SIZE)) is not None:
                    hold(player, key, begins - 1, begins + 2)
            elif program == PEDAL and not self.is_ensemble:
                mark(rest, 0, begins)
                hold(rest, 1, begins, ends)
                mark(rest, 2, ends)
            elif program == DRUMS and self.is_ensemble and 0 <= pitch - LOWEST_DRUM < DRUM_KEYS:
                mark(rest, pitch - LOWEST_DRUM, begins)
        return torch.from_numpy(frames)

    def stretched(self, reference: Notes, factor: float) -> Notes:
        slowed = reference.copy()
        slowed["onset"] *= factor
        slowed["offset"] *= factor
        slowed["pitch"] -= 12 * np.log2(factor) * (reference["program"] < DRUMS)
        return slowed

    def augment(self, audio: Tensor) -> Tensor:
        audio = augment.reverberate(audio, self.sample_rate, longest_seconds=1.0)
        audio = augment.change_gain(augment.equalise(audio, most_db=6), most_db=4)
        return augment.add_noise(audio, snr_db=(25, 60))

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        known = targets != UNKNOWN
        errors = binary_cross_entropy_with_logits(logits, targets, known.float(), reduction="none")
        rolls, rest = self.parts(errors)
        events = sum(weight * roll for weight, roll in zip(WEIGHTS, rolls, strict=False))
        at_onsets = sum(rolls[len(WEIGHTS) :]) * targets[..., :KEYS]  # how hard, and who
        return (events + at_onsets).mean() + WEIGHTS[0] * rest.sum(dim=-1).mean() / KEYS

    def decode(self, activation: np.ndarray, threshold: float) -> Notes:
        (onset, sounding, offset, velocity, *players), rest = self.parts(activation)
        found = find_notes(onset, sounding, offset, threshold)
        notes = self.as_notes(found, 127 * velocity[found.peaks, found.keys])
        if self.is_ensemble:
            # The likeliest instrument plays each note, and so does any other that is likely.
            likely = np.array([player[found.peaks, found.keys] for player in players])
            who, which = np.nonzero((likely > 0.5) | (likely == likely.max(axis=0)))
            notes = notes[which]
            notes["program"] = np.take(self.programs, who)
            keys, peaks, times = find_peaks(rest, threshold)
            found = Found(keys, peaks, times, times + DRUM_FRAMES)
            others = self.as_notes(found, USUAL_VELOCITY, LOWEST_DRUM, DRUMS)
        else:
            found = find_notes(rest[:, :1], rest[:, 1:2], rest[:, 2:], PEDAL_THRESHOLD)
            others = self.as_notes(found, 127, SUSTAIN_CONTROL, PEDAL)
            others["offset"] -= PEDAL_GAP
            notes = _as_played(notes, others, PEDAL_SLACK_FRAMES / self.frame_rate)
        notes = np.concatenate([notes, others])
        return notes[np.argsort(notes["onset"], kind="stable")]

    def as_notes(
        self, found: Found, velocities: Any, lowest: int = LOWEST_KEY, program: int | None = None
    ) -> Notes:
        notes = np.empty(len(found.keys), dtype=NOTE)
        notes["onset"] = found.onsets / self.frame_rate
        notes["offset"] = found.offsets / self.frame_rate
        notes["pitch"] = lowest + found.keys
        notes["velocity"] = np.clip(np.round(velocities), 1, 127)
        notes["program"] = self.programs[0] if program is None else program
        return notes


def _as_played(notes: Notes, presses: Notes, slack: float) -> Notes:
    """The notes as their MIDI file will sound: the pedal holds those that end under it."""
    if not len(presses):
        return notes
    # One that ends just after a press was cut by the change of pedal, and is not to be caught.
    press = presses["onset"][
        np.maximum(presses["onset"].searchsorted(notes["offset"], "right") - 1, 0)
    ]
    late = (press <= notes["offset"]) & (notes["offset"] < press + slack)
    late &= notes["onset"] < press - slack / 2
    notes["offset"][late] = press[late] - PEDAL_GAP
    pedal = [
        (time, is_down)
        for each in presses[["onset", "offset"]].tolist()
        for time, is_down in zip(each, (True, False), strict=True)
    ]
    return sustain(notes, pedal)
