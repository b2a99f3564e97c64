import json

import numpy as np
import pytest
from scipy import stats

import musicbench
from musicbench.errors import InputError
from tests.helpers import cli, write
from tests.results.stored import first, genre_result, tempo_result


def test_the_paired_test_agrees_with_scipy():
    random = np.random.default_rng(1)
    a = random.random(290) < 0.7
    b = np.where(random.random(290) < 0.25, random.random(290) < 0.85, a)
    tempo_result("a", a)
    tempo_result("b", b)
    [comparison] = musicbench.compare("results/a", "results/b")
    gap, wins, losses = comparison.metrics["accuracy1"], (b & ~a).sum(), (a & ~b).sum()
    theirs = stats.bootstrap((b - a.astype(float),), np.mean, method="percentile", rng=0)
    assert gap.difference == pytest.approx(b.mean() - a.mean())
    assert (gap.low, gap.high) == pytest.approx(theirs.confidence_interval, abs=0.005)
    assert gap.p_value == pytest.approx(stats.binomtest(wins, wins + losses).pvalue, abs=0.03)
    assert (comparison.items_better, comparison.items_worse) == (wins, losses)


def test_pairing_sees_what_overlapping_intervals_hide_and_knows_which_way_is_better():
    a, b = tempo_result("a", first(200)), tempo_result("b", first(212))
    assert a.score.high > b.score.low
    metrics = musicbench.compare("results/a", "results/b")[0].metrics
    assert metrics["accuracy1"].better == metrics["aoe1"].better == "b"
    assert metrics["aoe1"].difference < 0 < metrics["accuracy1"].low
    itself = musicbench.compare("results/a", "results/a")[0].metrics["accuracy1"]
    assert (itself.p_value, itself.better) == (1, "tie")


def test_a_gain_on_one_artist_or_on_a_few_items_is_a_tie():
    tempo_result("a", first(200), groups=np.arange(290) // 20)
    tempo_result("b", first(212), groups=np.arange(290) // 20)
    tempo_result("c", first(200))
    tempo_result("d", first(204))  # the exact sign test gives 0.125
    for pair in ("ab", "cd"):
        [comparison] = musicbench.compare(*(f"results/{name}" for name in pair))
        assert comparison.metrics["accuracy1"].better == "tie"


def test_it_names_the_items_and_classes_that_changed():
    genre_result("a", "aabbcc" * 5)
    genre_result("b", "aabbaa" + "aabbcc" * 4)
    [found] = json.loads(cli("compare", "results/a", "results/b", "--json").stdout)
    assert [(each["name"], each["prediction_b"]) for each in found["changed_items"]] == [
        ("04", "a"),
        ("05", "a"),
    ]
    changes = [(each["name"], each["b"]) for each in found["changed_classes"]]
    assert changes == [("c", pytest.approx(16 / 18)), ("a", pytest.approx(20 / 22))]
    assert "worse on 2" in cli("compare", "results/a", "results/b").stdout


def test_what_cannot_be_compared_is_refused_with_the_difference(tmp_path):
    genre_result("a", "aabbcc" * 5)
    genre_result("shorter", "aabbc", true="aabbc")
    genre_result("relabelled", "aabbcc" * 5, true="babbcc" + "aabbcc" * 4)
    tempo_result("tempo", first(5))
    edited = genre_result("edited", "aabbcc" * 5).folder / "result.json"
    write(edited, edited.read_text().replace('"value": 1.0', '"value": 0.5', 1))
    messages = {
        "shorter": "only results/a/genre/set has the test items 05, 06",
        "relabelled": "annotations differ for 00",
        "tempo": "share no benchmark",
        "edited": "does not bear out",
        "absent": "no such folder",
        "": "several results",
    }
    for name, message in messages.items():
        with pytest.raises(InputError, match=message):
            musicbench.compare("results/a", tmp_path / "results" / name)
