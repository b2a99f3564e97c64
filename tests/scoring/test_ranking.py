import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from musicbench.formats.labels import Labels
from musicbench.scoring.tagging import TaggingScorer
from musicbench.scoring.zero_shot import ZeroShotScorer

LABELS = np.array(list("abcdef"))


def outcomes_of(scorer, true, scores):
    references = {i: LABELS[row].tolist() for i, row in enumerate(true)}
    predictions = {
        i: Labels((), dict(zip(LABELS, row, strict=True))) for i, row in enumerate(scores)
    }
    return scorer.outcomes(references, predictions)


def mean_over_rows(metric, true, scores, **options):
    pairs = zip(true, scores, strict=True)
    return np.mean([metric(t, s, **options) for t, s in pairs if 0 < t.sum() < len(t)])


@pytest.mark.parametrize("seed", range(10))
def test_tagging_equals_scikit_learn_with_any_weights(seed):
    random, scorer = np.random.default_rng(seed), TaggingScorer(LABELS.tolist())
    true = random.random((40, 6)) < [0.5, 0.3, 0.3, 0.1, 0, 1]
    scores, weights = (random.normal(size=(40, 6)) + true).round(), random.integers(0, 4, 40)
    ours = scorer.summarise(outcomes_of(scorer, true, scores), weights[None].astype(float))
    drawn = true.repeat(weights, axis=0).T, scores.repeat(weights, axis=0).T
    assert ours["roc_auc"][0] == pytest.approx(mean_over_rows(roc_auc_score, *drawn))
    assert ours["pr_auc"][0] == pytest.approx(mean_over_rows(average_precision_score, *drawn))


@pytest.mark.parametrize("seed", range(5))
def test_zero_shot_equals_scikit_learn(seed):
    random, scorer = np.random.default_rng(seed), ZeroShotScorer(LABELS.tolist())
    true = random.random((30, 6)) < 0.25
    scores = random.normal(size=(30, 6)) + true
    ranked = np.take_along_axis(true, np.argsort(-scores), axis=1)
    assert scorer.metrics(outcomes_of(scorer, true, scores)) == pytest.approx(
        {
            "auc_l": mean_over_rows(roc_auc_score, true.T, scores.T),
            "map_l": mean_over_rows(average_precision_score, true.T, scores.T),
            "auc_i": mean_over_rows(roc_auc_score, true, scores),
            "map_i": mean_over_rows(average_precision_score, true, scores),
            "precision_at_1": ranked[:, :1].mean(),
            "precision_at_5": ranked[:, :5].mean(),
        }
    )


def test_equal_scores_are_chance_whatever_the_order_of_the_labels():
    scorer = ZeroShotScorer(LABELS.tolist())
    metrics = scorer.metrics(
        outcomes_of(scorer, np.eye(6, dtype=bool)[[0, 0, 0, 1]], np.ones((4, 6)))
    )
    assert (metrics["accuracy"], metrics["auc_l"], metrics["auc_i"]) == pytest.approx(
        (1 / 6, 0.5, 0.5)
    )
