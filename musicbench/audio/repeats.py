"""Finding files that hold the same recording, even re-encoded or cut at another place.

A landmark is three nearby peaks of the spectrogram. Two files repeat one another if many of their
landmarks agree at one time offset, as in Wang 2003.
"""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import fft, ndimage

from musicbench.arrays import cached_copy
from musicbench.audio.cache import DECODING
from musicbench.audio.decode import decode
from musicbench.files import content_hash, digest

RATE, FRAME, HOP = 8000, 512, 128
PEAK_SPACING = 25, 61  # frames, bins
REACH, LONGEST_GAP = 5, 63  # a peak joins any two of the next so many, within so many frames
GAP_STEP = 3  # frames: coarse, so that a cut between two frames leaves most codes as they were
LONGEST_SECONDS = 120  # of each file, from its start
FEWEST_MATCHES, LEAST_SHARE = 15, 0.01  # on GTZAN, chance agrees on half that share at most
MOST_TWINS = 8  # a landmark is compared with only so many equal ones, so that time stays linear


def landmarks(path: Path) -> np.ndarray:
    """`[landmarks, 2]`: the code and the frame of each."""
    method = DECODING, RATE, FRAME, HOP, PEAK_SPACING, REACH, LONGEST_GAP, GAP_STEP, LONGEST_SECONDS
    key = digest(content_hash(path), method)
    return cached_copy("landmarks", key, lambda: _landmarks(decode(path, RATE)))


def find_repeats(files: Sequence[np.ndarray]) -> dict[tuple[int, int], float]:
    """From each file's landmarks, the pairs of files that repeat, with the share that agrees."""
    sizes = np.array([len(each) for each in files], dtype=int)
    codes, frames = np.concatenate([np.zeros((0, 2), int), *files]).T
    order = np.argsort(codes, kind="stable")
    codes, frames, owners = codes[order], frames[order], np.repeat(range(len(files)), sizes)[order]
    span, votes = 2 * (LONGEST_SECONDS * RATE // HOP + 1), []
    for step in range(1, MOST_TWINS + 1):
        twins = np.flatnonzero((codes[:-step] == codes[step:]) & (owners[:-step] != owners[step:]))
        offsets = frames[twins] - frames[twins + step] + span // 2
        votes.append((owners[twins] * len(files) + owners[twins + step]) * span + offsets)
    ballots, counts = np.unique(np.concatenate(votes), return_counts=True)
    counts[:-1] += counts[1:] * (np.diff(ballots) == 1)  # the true offset lies between two frames
    found: dict[tuple[int, int], float] = {}
    for ballot, count in np.column_stack([ballots, counts])[counts >= FEWEST_MATCHES].tolist():
        pair = divmod(ballot // span, len(files))
        if (share := count / sizes[list(pair)].min()) >= max(LEAST_SHARE, found.get(pair, 0)):
            found[pair] = min(1.0, float(share))
    return found


def _landmarks(audio: np.ndarray) -> np.ndarray:
    # Padded only if it must be: the step into silence would give every file the same peaks.
    padded = np.pad(audio[: LONGEST_SECONDS * RATE], (0, max(0, FRAME - len(audio))))
    frames = np.lib.stride_tricks.sliding_window_view(padded, FRAME)[::HOP]
    levels = abs(fft.rfft(frames * np.hanning(FRAME).astype(np.float32)))[:, :-1]
    is_peak = levels == ndimage.maximum_filter(levels, PEAK_SPACING)
    times, bins = np.nonzero(is_peak & (levels > np.median(levels) + 1e-3 * levels.max()))
    firsts, parts = np.arange(max(0, len(times) - REACH)), []
    for second, third in combinations(range(1, REACH + 1), 2):
        gaps = [times[firsts + step] - times[firsts] for step in (second, third)]
        fields = [
            *(bins[firsts + step] for step in (0, second, third)),
            *(gap // GAP_STEP for gap in gaps),
        ]
        codes = np.ravel_multi_index(fields, (FRAME // 2,) * len(fields), mode="clip")
        parts.append(
            np.column_stack([codes, times[firsts]])[(gaps[1] > 0) & (gaps[1] <= LONGEST_GAP)]
        )
    return np.concatenate(parts)
