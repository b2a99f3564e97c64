"""Between notes and rolls `[frames, keys]`. Times here are in frames, and keys count from 0.

An onset or an offset is shared by the two frames around it, so that decoding can place it between
them, after Kong et al. 2021.
"""

from typing import NamedTuple

import numpy as np

SOUNDING_THRESHOLD, OFFSET_THRESHOLD = 0.4, 0.5


class Found(NamedTuple):
    keys: np.ndarray
    peaks: np.ndarray  # the frame nearest to each onset
    onsets: np.ndarray
    offsets: np.ndarray


def mark(roll: np.ndarray, key: int, time: float) -> list[int]:
    """Draw one event, and return the frames that it now owns."""
    owned = []
    for frame in range(max(0, int(np.floor(time))), min(len(roll), int(np.floor(time)) + 2)):
        if (share := 1 - abs(frame - time)) > roll[frame, key]:
            roll[frame, key] = share
            owned.append(frame)
    return owned


def hold(roll: np.ndarray, key: int, begins: float, ends: float, value: float = 1) -> None:
    roll[max(0, round(begins)) : max(0, round(ends)), key] = value


def find_peaks(roll: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The key, frame and exact time of each event, in order of key and then of time."""
    keys, frames = np.nonzero((roll > threshold / 2).T)
    before, here, after = (
        roll[(frames + step) % len(roll), keys] * (frames + step >= 0) * (frames + step < len(roll))
        for step in (-1, 0, 1)
    )
    peak = (here > before) & (here >= after) & (here + np.maximum(before, after) > threshold)
    times = frames + (after - before) / (before + here + after)
    return keys[peak], frames[peak], times[peak]


def find_notes(
    onset: np.ndarray, sounding: np.ndarray, offset: np.ndarray, threshold: float
) -> Found:
    """A note starts at a peak, and ends when its key is let go, falls silent or is struck again."""
    keys, peaks, onsets = find_peaks(onset, threshold)
    length = len(onset) + 1  # keys lie end to end on one line, with a silent frame after each
    stops = np.pad(sounding.T <= SOUNDING_THRESHOLD, ((0, 0), (0, 1)), constant_values=True).ravel()
    begins = keys * length + peaks
    let_go, frames, times = find_peaks(offset, OFFSET_THRESHOLD)
    releases = let_go * length + frames
    clear = ~np.isin(releases - 1, begins)  # or it belongs to the note before
    stops[releases[clear]] = stops[begins] = True
    ends = first_after(stops, begins)

    offsets = (ends - keys * length).astype(float)
    for late in (-1, 1, 0):  # an offset's peak gives the exact time, even from a frame away
        _, notes, events = np.intersect1d(ends + late, releases, return_indices=True)
        usable = times[events] > onsets[notes] + 1
        offsets[notes[usable]] = times[events[usable]]
    again = np.flatnonzero(keys[1:] == keys[:-1])
    offsets[again] = np.minimum(offsets[again], onsets[again + 1])
    return Found(keys, peaks, onsets, offsets)


def first_after(stops: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The first true index after each place, which must itself be true."""
    rises = 1 + np.flatnonzero(stops[1:] & ~stops[:-1])  # few, where most are true
    later = np.append(rises, 0)[rises.searchsorted(places, "right")]
    return np.where(stops[places + 1], places + 1, later)
