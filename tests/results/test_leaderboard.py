import csv
import json

import pytest
from markdown_it import MarkdownIt

import musicbench
from tests.helpers import cli
from tests.results.stored import first, genre_result, tempo_result

HOSTILE = "=1+1 | <img src=x onerror=alert(1)> **b** _i_ [a](b) `c` &amp; $x$"


def test_ties_are_ties_by_the_paired_test():
    for name, correct in {
        "best": 250,
        "second": 221,
        "twin": 220,
        "fourth": 208,
        "last": 100,
    }.items():
        tempo_result(name, first(correct))
    tempo_result("cheat", first(290), overlap="yes")
    [board] = musicbench.leaderboard().boards
    assert [(row.system, row.rank, row.tied) for row in board.rows] == [
        ("best", 1, False),
        ("second", 2, True),
        ("twin", 2, True),
        ("fourth", 4, False),
        ("last", 5, False),
        ("cheat", None, False),
    ]
    assert "=2" in cli("leaderboard").stdout


def test_different_fingerprints_are_never_ranked_together_and_namesakes_stay_apart():
    tempo_result("a", first(200))
    tempo_result("a", first(100), out="elsewhere")
    tempo_result("b", first(100, of=100))
    boards = musicbench.leaderboard("results", "elsewhere", "results/a").boards
    assert sorted([row.system for row in board.rows] for board in boards) == [
        ["a (results/a)", "a (elsewhere/a)"],
        ["b"],
    ]
    assert boards[0].title != boards[1].title


def test_across_tasks_only_among_systems_that_ran_the_same_benchmarks():
    for name, said in {
        "perfect": "aabbcc" * 5,
        "half": "aabbaa" * 5,
        "alone": "aabbcc" * 5,
    }.items():
        genre_result(name, said)
    for name, said in {"perfect": "aabbaa" * 5, "half": "aabbaa" * 5}.items():
        genre_result(name, said, benchmark="genre/other")
    [overall] = musicbench.leaderboard().overall
    # The trivial accuracy is 1/3, so 2/3 is half-way to perfect.
    assert [(each.system, each.mean_rank, each.normalised_score) for each in overall.standings] == [
        ("perfect", 1, pytest.approx(0.75)),
        ("half", 1.5, pytest.approx(0.5)),
    ]


def test_trained_and_scored_systems_rank_together_with_costs_and_quoted_figures(trained, generated):
    run = trained["genre/gtzan"]
    musicbench.score("genre/gtzan", run.folder, data=generated, name="outside", trained_on="FMA")
    [board] = json.loads(cli("leaderboard", run.folder, "results", "--json").stdout)["boards"]
    ours, outside = board["rows"]
    assert (ours["rank"], outside["rank"], outside["trained_on"]) == (1, 1, ["FMA"])
    assert (
        ours["parameters"] > 1000 and ours["times_real_time"] > 0 and outside["parameters"] is None
    )
    assert board["trivial"]["accuracy"]["value"] == pytest.approx(1 / 3)
    assert all(each["source"] and each["protocol"] for each in board["quoted"]) and board["quoted"]


def test_names_stay_text_in_csv_and_markdown(tmp_path):
    tempo_result(HOSTILE, first(200), trained_on=["@everyone"])
    musicbench.leaderboard(csv="a.csv", markdown="a.md")
    measured, trivial = csv.DictReader((tmp_path / "a.csv").read_text("utf-8").splitlines())
    assert (measured["system"], measured["trained_on"]) == (f"'{HOSTILE}", "'@everyone")
    assert (float(measured["value"]), trivial["kind"]) == (200 / 290, "trivial")
    tokens = MarkdownIt().enable("table").parse((tmp_path / "a.md").read_text("utf-8"))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for cell in cells for child in cell} == {"text"}
    assert HOSTILE in [cell[0].content for cell in cells if cell]


def test_the_table_goes_to_wandb(tmp_path):
    tempo_result("a", first(200))
    assert cli("leaderboard", "--wandb", env={"WANDB_MODE": None}).returncode == 0
    table = json.loads(next(tmp_path.glob("**/offline-run-*/files/media/table/*.json")).read_text())
    row = dict(zip(table["columns"], table["data"][0], strict=True))
    assert (row["system"], row["rank"], row["value"]) == ("a", 1, 200 / 290)
