"""From frame probabilities to beats with their places in the bar, by two Viterbi searches.

The first finds the likeliest chain of beats whose interval changes slowly, as the dynamic Bayesian
network of Krebs, Böck and Widmer 2015 does. It visits beats alone, not every phase between them.
"""

import numpy as np

from musicbench.formats.beats import Beats
from musicbench.scoring.tempo import FASTEST_BPM, SLOWEST_BPM

# Costs are in log-probability. These were chosen on GTZAN's validation clips.
TEMPO_CHANGE_COST = 60.0  # for each unit of log(interval / previous interval)
BEAT_REWARD = 1.5
TEMPO_HEAD_WEIGHT = 1.0  # for each second
TEMPO_CONTEXT_SECONDS = 20.0
FAINTEST = 0.1  # beats fainter than this do not open or close the music
BAR_LENGTHS, BAR_BREAK_COST = (3, 4), 12.0


def track_beats(
    frames: np.ndarray, tempi: np.ndarray, centres: np.ndarray, frame_rate: float
) -> Beats:
    """`frames` `[frames, 2]` rates beat and downbeat. `tempi` rates the tempi around `centres`."""
    beat, downbeat = frames.T
    if beat.max() < FAINTEST or not len(tempi):
        return np.zeros((0, 2))
    intervals = np.arange(int(60 * frame_rate / FASTEST_BPM), 60 * frame_rate / SLOWEST_BPM + 1)
    intervals = intervals.astype(int)
    priors = _interval_priors(tempi, centres, intervals, frame_rate)
    chain = _likeliest_chain(_log_odds(beat) + BEAT_REWARD, intervals, priors, centres)
    clear = np.flatnonzero(beat[chain] >= FAINTEST)
    chain = chain[clear[0] : clear[-1] + 1] if len(clear) else chain[:0]
    chain = chain[beat[chain] > 0]  # a silent gap has none
    around = np.clip(chain[:, None] + [-1, 0, 1], 0, len(beat) - 1)
    times = (around * beat[around]).sum(axis=1) / beat[around].sum(axis=1) / frame_rate
    places = _places(_log_odds(downbeat[chain] / beat[chain]))
    return np.column_stack([times.round(3), places])


def _log_odds(probability: np.ndarray) -> np.ndarray:
    probability = probability.clip(0.01, 0.99)
    return np.log(probability / (1 - probability))


def _interval_priors(
    tempi: np.ndarray, centres: np.ndarray, intervals: np.ndarray, frame_rate: float
) -> np.ndarray:
    """`[windows, intervals]`: what an interval costs, by the tempo head's view of those seconds."""
    bpm = SLOWEST_BPM + np.arange(tempi.shape[1])
    ratios = np.log(60 * frame_rate / bpm[:, None] / intervals)
    support = tempi @ np.exp(-0.5 * (ratios / (0.04 + 0.5 / intervals)) ** 2)
    context = TEMPO_CONTEXT_SECONDS * frame_rate
    firsts, stops = centres.searchsorted([centres - context, centres + context])
    nearby = np.array(
        [support[first:stop].mean(0) for first, stop in zip(firsts, stops, strict=True)]
    )
    relative = nearby / nearby.max(axis=1, keepdims=True)
    return TEMPO_HEAD_WEIGHT * np.log(relative + 1e-3) * intervals / frame_rate


def _likeliest_chain(
    rewards: np.ndarray, intervals: np.ndarray, priors: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """The frames of the beats. A state is a beat's frame and the interval that leads up to it."""
    shortest, longest, columns = intervals[0], intervals[-1], np.arange(len(intervals))
    # Rounding to frames makes a steady interval waver by one, so that much is nearly free.
    steps = np.maximum(abs(intervals[:, None] - intervals) - 0.75, 0)
    change = (TEMPO_CHANGE_COST * 2 * steps / (intervals[:, None] + intervals)).astype(np.float32)
    # The last beat lies past the end, where frames say nothing, so no chain stops early for free.
    total = len(rewards) + longest
    rewards = np.pad(rewards, (0, longest + shortest))
    # `onward[frame % longest, next interval]` is the best score of a chain with a beat there.
    onward = np.zeros((longest, len(intervals)), dtype=np.float32)
    came_by = np.zeros((total + shortest, len(intervals)), dtype=np.min_scalar_type(len(intervals)))
    best_end = (-np.inf, 0, 0)
    for first in range(0, total, shortest):  # frames this close cannot depend on each other
        now = np.arange(first, first + shortest)[:, None]
        before = now - intervals
        inside = (np.minimum(now, total - longest) - before.clip(0)).clip(0) / intervals
        prior = priors[min(int(centres.searchsorted(first)), len(priors) - 1)]
        scores = onward[before % longest, columns] * (before >= 0) + rewards[now] + prior * inside
        options = scores.astype(np.float32)[:, None, :] - change
        came_by[first : first + shortest] = choice = options.argmax(axis=2)
        onward[now[:, 0] % longest] = np.take_along_axis(options, choice[..., None], 2)[..., 0]
        if first + shortest > total - longest:
            scores[(now < total - longest) | (before >= total - longest)] = -np.inf
            row, column = np.unravel_index(scores.argmax(), scores.shape)
            best_end = max(best_end, (scores[row, column], first + int(row), int(column)))
    _, frame, column = best_end
    chain = []
    while (frame := frame - intervals[column]) >= 0:
        chain.append(frame)
        column = came_by[frame, column]
    return np.array(chain[::-1], dtype=int)


def _places(downbeat_odds: np.ndarray) -> np.ndarray:
    """Each beat's place in its bar. Bars keep their length unless the evidence is strong."""
    lengths, places = np.array([(n, place) for n in BAR_LENGTHS for place in range(n)]).T
    follows = (lengths[:, None] == lengths) & (places[:, None] == (places + 1) % lengths)
    costs = np.where(follows, 0, np.where(places[:, None] == 0, BAR_BREAK_COST, np.inf))
    scores, came_from = np.zeros(len(places)), []
    for odds in downbeat_odds:
        options = scores - costs
        came_from.append(options.argmax(axis=1))
        scores = options.max(axis=1) + odds * (places == 0)
    state, path = scores.argmax(), []
    for choices in reversed(came_from):
        path.append(state)
        state = choices[state]
    return places[path[::-1]] + 1
