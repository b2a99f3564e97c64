import math

import mir_eval
import numpy as np
import pytest

from musicbench.errors import InputError
from musicbench.scoring.tempo import TempoScorer

scorer = TempoScorer()


@pytest.mark.parametrize(
    ("estimate", "accuracies", "aoe1", "aoe2"),
    [
        (100.4, (1, 1, 1), math.log2(1.004), math.log2(1.004)),
        (104, (0, 1, 1), math.log2(1.04), math.log2(1.04)),
        (104.1, (0, 0, 0), math.log2(1.041), math.log2(1.041)),
        (50, (0, 0, 1), 1, 0),
        (300, (0, 0, 1), math.log2(3), 0),
        (150, (0, 0, 0), math.log2(1.5), math.log2(4 / 3)),
        (0, (0, 0, 0), math.log2(10), math.log2(10 / 3)),
    ],
)
def test_worked_examples(estimate, accuracies, aoe1, aoe2):
    outcome = scorer.outcome(100, estimate)
    assert tuple(outcome[f"accuracy{n}"] for n in range(3)) == accuracies
    assert (outcome["aoe1"], outcome["aoe2"]) == pytest.approx((aoe1, aoe2))


def test_accuracies_equal_mir_eval_at_four_percent():
    def hit(reference, estimate):
        pair = np.array([reference] * 2), 1.0, np.array([estimate] * 2)
        return mir_eval.tempo.detection(*pair, tol=0.04)[1]

    random = np.random.default_rng(0)
    for reference in random.uniform(40, 250, 300):
        estimate = (
            reference * random.choice([1, 2, 0.5, 3, 1 / 3, 1.5]) * random.uniform(0.93, 1.07)
        )
        outcome = scorer.outcome(reference, estimate)
        assert outcome["accuracy1"] == hit(reference, estimate)
        assert outcome["accuracy2"] == any(
            hit(reference * f, estimate) for f in (1, 2, 3, 0.5, 1 / 3)
        )


@pytest.mark.parametrize(
    ("references", "predictions", "message"),
    [
        ({"a": 120, "b": 100}, {"a": 120}, "no prediction for b"),
        ({"a": 120}, {"a": 120, "c": 90}, "no reference for c"),
        ({}, {}, "no items"),
        ({"a": 120}, {"a": math.nan}, "nan"),
    ],
)
def test_items_count_exactly_once_or_not_at_all(references, predictions, message):
    with pytest.raises(InputError, match=message):
        scorer.outcomes(references, predictions)


def test_the_trivial_tempo_covers_the_most_training_items():
    assert 121 <= scorer.trivial([60, 61, 120, 123, 126, 200]).predict(30) <= 124
