import itertools
import warnings

import mir_eval
import numpy as np
import pytest

from musicbench.formats.beats import as_beats
from musicbench.formats.key import TONICS
from musicbench.scoring.beat import BeatScorer
from musicbench.scoring.key import KeyScorer

scorer = BeatScorer()


def in_bars(times, first=0):
    return as_beats([(time, (first + i) % 4 + 1) for i, time in enumerate(times)])


@pytest.mark.parametrize("seed", range(150))
def test_beat_metrics_equal_mir_eval(seed):
    """Related tempi, dropped and doubled beats, very short lists, and times on the limits."""
    random = np.random.default_rng(seed)
    period, end = random.uniform(0.1, 0.8), random.choice([5.5, 7, 20])
    reference = np.arange(random.uniform(0, 1), end, period)
    estimate = np.arange(
        reference[0] + period * random.choice([0, 0, 0.5, 1]),
        end,
        period * random.choice([1, 1, 2, 0.5]),
    )
    estimate = np.delete(estimate, random.integers(len(estimate), size=2))
    estimate = np.append(estimate, random.choice(estimate, seed % 3))
    reference = np.sort(np.append(reference, random.choice(reference, int(seed % 10 == 0)))).round(
        2
    )
    estimate = np.sort(estimate + random.normal(0, random.choice([0, 0.03]), len(estimate))).round(
        2
    )
    ref, est = in_bars(reference), in_bars(estimate, first=seed % 2)
    with warnings.catch_warnings(action="ignore"):
        times = [mir_eval.beat.trim_beats(beats[:, 0]) for beats in (ref, est)]
        downbeats = [mir_eval.beat.trim_beats(beats[beats[:, 1] == 1, 0]) for beats in (ref, est)]
        expected = [mir_eval.beat.f_measure(*times), *mir_eval.beat.continuity(*times)[1::2]]
        expected.append(mir_eval.beat.f_measure(*downbeats))
    outcome = scorer.outcome(ref, est)
    assert [outcome[name] for name in scorer.headline] == pytest.approx(expected, abs=1e-12)


def test_downbeats_count_only_where_there_are_some():
    times = np.arange(0, 20, 0.5)
    bars, plain = in_bars(times), as_beats(times[:, None].tolist())
    references = {"a": bars, "b": bars, "no places": plain}

    def metrics(*predictions):
        return scorer.metrics(
            scorer.outcomes(references, dict(zip(references, predictions, strict=True)))
        )

    assert metrics(bars, bars, bars)["downbeat_f1"] == 1
    assert metrics(bars, as_beats([]), bars)["downbeat_f1"] == 0.5
    assert metrics(plain, plain, as_beats([])) == pytest.approx(
        dict.fromkeys(["beat_f1", "cmlt", "amlt"], 2 / 3)
    )


def test_of_all_keys_four_get_credit():
    keys = [f"{tonic} {mode}" for tonic, mode in itertools.product(TONICS, ("major", "minor"))]
    scores = {key: KeyScorer().outcome("C major", key)["weighted_score"] for key in [*keys, ""]}
    credited = {key: score for key, score in scores.items() if score}
    assert credited == {"C major": 1, "G major": 0.5, "A minor": 0.3, "C minor": 0.2}
