"""Beat tracking, with the values of `mir_eval.beat.evaluate`, which drops the first 5 s.

- `beat_f1`: F-measure within 70 ms.
- `cmlt`: the share of beats that are right in phase and period; `amlt` also allows the off-beat,
  and double and half tempo.
- `downbeat_f1`: the F-measure of the beats at place 1, over the items annotated with places. It is
  absent if no prediction has places.

These are written out here because mir_eval's loops take several times as long.
"""

from collections.abc import Sequence

import numpy as np

from musicbench.formats.beats import BeatForm, Beats, tempo_of
from musicbench.scoring.scorer import Outcomes, Scorer, Trivial, array_digest, weighted_mean
from musicbench.scoring.tempo import TempoScorer

SKIPPED_SECONDS, WINDOW_SECONDS, CONTINUITY_TOLERANCE = 5.0, 0.07, 0.175


class BeatScorer(Scorer[Beats, Beats]):
    annotation = "beats"
    form = BeatForm()
    headline = ("beat_f1", "cmlt", "amlt", "downbeat_f1")
    item_metric = "beat_f1"
    conventions = {
        "skipped_seconds": SKIPPED_SECONDS,
        "window_seconds": WINDOW_SECONDS,
        "continuity_tolerance": CONTINUITY_TOLERANCE,
        "downbeats_over": "items annotated with places",
    }

    def outcome(self, reference: Beats, prediction: Beats) -> dict[str, float]:
        ref, est = (beats[beats[:, 0] >= SKIPPED_SECONDS] for beats in (reference, prediction))
        shares = continuity(ref[:, 0], est[:, 0])
        return {
            "beat_f1": f_measure(ref[:, 0], est[:, 0]),
            "cmlt": shares[0],
            "amlt": max(shares),
            "downbeat_f1": f_measure(ref[ref[:, 1] == 1, 0], est[est[:, 1] == 1, 0]),
            "reference_has_places": bool(reference[:, 1].any()),
            "prediction_has_places": bool(prediction[:, 1].any()),
        }

    def summarise(self, outcomes: Outcomes, weights: np.ndarray) -> dict[str, np.ndarray]:
        metrics = {name: weighted_mean(outcomes[name], weights) for name in self.headline[:3]}
        if outcomes["prediction_has_places"].any():
            annotated = weights * outcomes["reference_has_places"]
            metrics["downbeat_f1"] = weighted_mean(outcomes["downbeat_f1"], annotated)
        return metrics

    def trivial(self, references: Sequence[Beats]) -> Trivial[Beats]:
        """A metronome in four, at the commonest tempo."""
        bpm = TempoScorer().trivial([tempo_of(beats) for beats in references]).predict(0)

        def metronome(seconds: float) -> Beats:
            times = np.arange(0, seconds, 60 / bpm)
            return np.column_stack([times, np.arange(len(times)) % 4 + 1])

        return Trivial(f"a metronome at {bpm:.0f} BPM", metronome)

    def length(self, reference: Beats) -> float:
        return reference[:, 0].max(initial=0)

    def canonical(self, reference: Beats) -> str:
        return array_digest(reference)


def f_measure(reference: np.ndarray, estimate: np.ndarray) -> float:
    """On a line, giving each estimate the earliest free reference makes the most pairs."""
    firsts = reference.searchsorted(estimate - WINDOW_SECONDS).tolist()
    stops = reference.searchsorted(estimate + WINDOW_SECONDS, "right").tolist()
    hits = free = 0
    for first, stop in zip(firsts, stops, strict=True):
        if first < stop and free < stop:
            hits, free = hits + 1, (first if first > free else free) + 1
    return 2 * hits / (len(reference) + len(estimate)) if hits else 0.0


def metrical_levels(beats: np.ndarray) -> list[np.ndarray]:
    """As annotated, the off-beat, double tempo, and half tempo on the odd and on the even beats."""
    double = np.interp(np.arange(0, len(beats) - 0.5, 0.5), np.arange(len(beats)), beats)
    return [beats, double[1::2], double, beats[::2], beats[1::2]]


def continuity(reference: np.ndarray, estimate: np.ndarray) -> list[float]:
    """At each metrical level, the share of beats that match their nearest in phase and period."""
    if len(reference) < 2 or len(estimate) < 2:
        return [0.0]
    # The levels lie end to end in `beats`, and the arrays of indices are `[levels, estimates]`.
    levels = [level for level in metrical_levels(reference) if len(level) > 1]
    beats, sizes = np.concatenate(levels), np.array([[len(level)] for level in levels])
    last = sizes.cumsum(axis=0) - 1
    first = last + 1 - sizes
    after = np.minimum(first + [level.searchsorted(estimate) for level in levels], last)
    before = np.maximum(after - 1, first)
    if (reference[1:] == reference[:-1]).any():  # of equal beats, the first is the nearest
        before = first + [
            each.searchsorted(beats[i]) for each, i in zip(levels, before, strict=True)
        ]
    nearest = np.where(estimate - beats[before] <= abs(beats[after] - estimate), before, after)

    # A beat is judged by the interval before it; at the start of either list, by the one after.
    backwards = nearest > first
    backwards[:, 0] = False
    period = (beats[1:] - beats[:-1])[np.minimum(nearest - backwards, last - 1)]
    period[period == 0] = np.nan
    own_interval = np.minimum(np.arange(len(estimate)) - backwards, len(estimate) - 2)
    period_error = abs(1 - (estimate[1:] - estimate[:-1])[own_interval] / period)
    phase_error = abs(estimate - beats[nearest]) / period

    matched = np.zeros(len(beats), dtype=int)  # each annotated beat counts once
    matched[nearest[np.maximum(phase_error, period_error) < CONTINUITY_TOLERANCE]] = 1
    return (np.add.reduceat(matched, first[:, 0]) / np.maximum(sizes[:, 0], len(estimate))).tolist()
