"""Pairing estimated with reference notes: mir_eval's pairs, in memory linear in the notes.

mir_eval compares every note with every other, which takes gigabytes for one MAESTRO piece. Here a
sorted search finds the few candidates. Pairs are index arrays `[2, pairs]`, reference first.
"""

import numpy as np

from musicbench.errors import InputError
from musicbench.formats.midi import Notes

ONSET_TOLERANCE = 0.05  # seconds
PITCH_TOLERANCE = 0.5  # semitones
OFFSET_TOLERANCE = 0.05  # seconds, or this share of the reference's length if that is more:
OFFSET_RATIO = 0.2
VELOCITY_TOLERANCE = 0.1  # of the reference's range
MOST_NEARBY_PAIRS = 50_000_000  # hours of dense music have a few million


def onset_candidates(reference: Notes, estimate: Notes) -> np.ndarray:
    """All pairs that agree in onset and pitch."""
    by_onset = np.argsort(estimate["onset"])
    reach = ONSET_TOLERANCE + 1e-3
    first, stop = np.searchsorted(
        estimate["onset"][by_onset], [reference["onset"] - reach, reference["onset"] + reach]
    )
    nearby = stop - first
    if nearby.sum() > MOST_NEARBY_PAIRS:
        raise InputError(
            f"Too many notes start together: {nearby.sum():,} pairs lie within 50 ms, and the "
            f"limit is {MOST_NEARBY_PAIRS:,}. Are the times in seconds?"
        )
    ref = np.repeat(np.arange(len(reference)), nearby)
    est = by_onset[np.arange(len(ref)) + np.repeat(stop - np.cumsum(nearby), nearby)]
    agree = _gap(reference["onset"][ref], estimate["onset"][est]) <= ONSET_TOLERANCE
    agree &= abs(reference["pitch"][ref] - estimate["pitch"][est]) <= PITCH_TOLERANCE
    return np.stack([ref[agree], est[agree]])


def agreeing_in_offset(reference: Notes, estimate: Notes, pairs: np.ndarray) -> np.ndarray:
    ref, est = reference[pairs[0]], estimate[pairs[1]]
    tolerance = np.maximum(OFFSET_RATIO * (ref["offset"] - ref["onset"]), OFFSET_TOLERANCE)
    return pairs[:, _gap(ref["offset"], est["offset"]) <= tolerance]


def agreeing_in_velocity(reference: Notes, estimate: Notes, pairs: np.ndarray) -> np.ndarray:
    """The pairs whose velocities agree after the best linear fit of estimate to reference."""
    if not pairs.size:
        return pairs
    velocity = reference["velocity"]
    scaled = ((velocity - velocity.min()) / max(1, np.ptp(velocity)))[pairs[0]]
    estimated = estimate["velocity"][pairs[1]]
    slope, intercept = np.linalg.lstsq(np.vander(estimated, 2), scaled)[0]
    return pairs[:, abs(slope * estimated + intercept - scaled) < VELOCITY_TOLERANCE]


def one_to_one(candidates: np.ndarray) -> np.ndarray:
    """A largest set of candidates that uses no note twice."""
    ref, est = candidates
    contested = (np.bincount(ref)[ref] > 1) | (np.bincount(est)[est] > 1)
    if not contested.any():
        return candidates
    from mir_eval.util import _bipartite_match  # a second to import, and often not needed

    # The velocity score depends on which largest set is taken, so mir_eval's own matcher settles
    # the contested notes, given in the order in which mir_eval would give them.
    graph: dict[int, list[int]] = {}
    for ref_index, est_index in sorted(candidates[:, contested].T.tolist()):
        graph.setdefault(est_index, []).append(ref_index)
    settled = np.array(list(_bipartite_match(graph).items()), dtype=int).reshape(-1, 2)
    pairs = np.hstack([candidates[:, ~contested], settled.T])
    return pairs[:, np.argsort(pairs[0])]


def _gap(times: np.ndarray, others: np.ndarray) -> np.ndarray:
    return abs(times - others).round(4)  # as mir_eval rounds, so that exactly 50 ms passes
