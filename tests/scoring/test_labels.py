import numpy as np
import pytest
from sklearn import metrics as sklearn

from musicbench.errors import InputError
from musicbench.formats.labels import Labels
from musicbench.scoring.bootstrap import resample
from musicbench.scoring.genre import GenreScorer
from musicbench.scoring.instruments import InstrumentScorer

LABELS = np.array(list("abcde"))


def instrument_outcomes(true, scores):
    scorer = InstrumentScorer(LABELS.tolist())
    references = {i: LABELS[row].tolist() for i, row in enumerate(true)}
    predictions = {
        i: Labels(tuple(LABELS[row > 0.5]), dict(zip(LABELS, row, strict=True)))
        for i, row in enumerate(scores)
    }
    return scorer, scorer.outcomes(references, predictions)


@pytest.mark.parametrize("seed", range(20))
def test_instruments_equal_scikit_learn_with_any_weights(seed):
    random = np.random.default_rng(seed)
    true = random.random((25, 5)) < [0.5, 0.3, 0.3, 0.05, 0]
    scores = random.random((25, 5)).round(1)  # with ties
    weights = random.integers(1, 4, 25) if seed else np.ones(25)
    scorer, outcomes = instrument_outcomes(true, scores)
    ours = scorer.summarise(outcomes, weights[None].astype(float))

    pair, weighted = (true, scores > 0.5), {"sample_weight": weights}
    expected = {
        "f1_micro": sklearn.f1_score(*pair, average="micro", zero_division=0, **weighted),
        "f1_macro": sklearn.f1_score(*pair, average="macro", zero_division=0, **weighted),
        "exact_match": sklearn.accuracy_score(*pair, **weighted),
        "lrap": sklearn.label_ranking_average_precision_score(true, scores, **weighted),
    }
    by_label = sklearn.precision_recall_fscore_support(*pair, zero_division=0, **weighted)
    for i, label in enumerate(LABELS):
        for name, values in zip(("precision", "recall", "f1"), by_label, strict=False):
            expected[f"{name}/{label}"] = values[i]
        expected[f"accuracy/{label}"] = sklearn.accuracy_score(*(x[:, i] for x in pair), **weighted)
    expected["label_accuracy"] = 1 - sklearn.hamming_loss(*pair, **weighted)
    assert {name: value[0] for name, value in ours.items()} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(20))
def test_genre_equals_scikit_learn(seed):
    random = np.random.default_rng(seed)
    true, guessed = random.choice(LABELS[:3], 12).tolist(), random.choice(LABELS[:4], 12).tolist()
    scorer = GenreScorer(LABELS.tolist())
    predictions = {i: Labels((label,)) for i, label in enumerate(guessed)}
    assert scorer.metrics(scorer.outcomes(dict(enumerate(true)), predictions)) == pytest.approx(
        {
            "accuracy": sklearn.accuracy_score(true, guessed),
            "f1_macro": sklearn.f1_score(true, guessed, average="macro"),
        }
    )


def test_bare_labels_give_no_lrap_and_empty_ones_score_as_wrong():
    scorer = InstrumentScorer(["gel", "voi"])
    outcomes = scorer.outcomes(
        {"a": ["gel"], "b": ["voi"]}, {"a": Labels(("gel",)), "b": Labels(())}
    )
    metrics = scorer.metrics(outcomes)
    assert "lrap" not in metrics
    assert (metrics["exact_match"], metrics["f1_micro"]) == pytest.approx((0.5, 2 / 3))


def test_an_unknown_label_is_refused():
    with pytest.raises(InputError, match="Did you mean 'hiphop'"):
        GenreScorer(["hiphop", "rock"]).outcome("rock", Labels(("hip-hop",)))


def test_a_rare_label_does_not_drag_a_perfect_system_down():
    true = np.eye(5, dtype=bool)[[0, 1, 2, 3] * 5 + [4]]
    scorer, outcomes = instrument_outcomes(true, true.astype(float))
    found = resample(lambda weights: scorer.summarise(outcomes, weights), list(map(str, range(21))))
    assert found["f1_macro"].estimate().low == found["f1/e"].estimate().low == 1


def test_trivial_baselines():
    assert GenreScorer("ab").trivial(list("abb")).predict(1).chosen == ("b",)
    # Micro F1 of always {a}: 6/11; of {a, b}: 12/15; of {a, b, c}: 14/19.
    references = [("a", "b"), ("a", "b"), ("a", "b"), ("c",)]
    assert InstrumentScorer("abcd").trivial(references).predict(1).chosen == ("a", "b")
