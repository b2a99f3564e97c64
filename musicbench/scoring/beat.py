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

from musicbench.formats.beats import BeatForm, Beats
from musicbench.scoring.scorer import Outcomes, Scorer, Trivial, weighted_mean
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
        shares = [continuity(level, est[:, 0]) for level in metrical_levels(ref[:, 0])]
        return {
            "beat_f1": f_measure(ref[:, 0], est[:, 0]),
            "cmlt": shares[0] if shares else 0,
            "amlt": max(shares, default=0),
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

    def canonical(self, reference: Beats) -> list[list[float]]:
        return reference.round(6).tolist()


def tempo_of(beats: Beats) -> float:
    interval = np.median(np.diff(beats[:, 0])) if len(beats) > 1 else 0
    return 60 / interval if interval else 0.0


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
    if len(beats) < 2:
        return []
    double = np.interp(np.arange(0, len(beats) - 0.5, 0.5), np.arange(len(beats)), beats)
    return [beats, double[1::2], double, beats[::2], beats[1::2]]


def continuity(reference: np.ndarray, estimate: np.ndarray) -> float:
    """The share of beats that match their nearest reference in phase and period, once each."""
    if len(reference) < 2 or len(estimate) < 2:
        return 0.0
    after = np.minimum(reference.searchsorted(estimate), len(reference) - 1)
    before = reference.searchsorted(reference[np.maximum(after - 1, 0)])  # the first of equals
    nearest = np.where(
        estimate - reference[before] <= abs(reference[after] - estimate), before, after
    )
    # A beat is judged by the interval before it; at the start of either list, by the one after.
    backwards = nearest > 0
    backwards[0] = False
    left = np.minimum(nearest - backwards, len(reference) - 2)
    ref_interval = reference[left + 1] - reference[left]
    left = np.minimum(np.arange(len(estimate)) - backwards, len(estimate) - 2)
    est_interval = estimate[left + 1] - estimate[left]
    ref_interval[ref_interval == 0] = np.nan
    phase = abs(estimate - reference[nearest]) / ref_interval
    right = np.maximum(phase, abs(1 - est_interval / ref_interval)) < CONTINUITY_TOLERANCE
    return len(set(nearest[right].tolist())) / max(len(reference), len(estimate))
