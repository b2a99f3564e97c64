"""The committed results on real music."""

from pathlib import Path

import pytest

import musicbench
from musicbench.results.collection import find_results
from tests.helpers import ROOT

REFERENCE = ROOT / "results/reference"
WITH_PREDICTIONS = sorted(REFERENCE.glob("*/*/*/predictions*"))


def test_the_leaderboard_is_made_from_the_results_and_each_row_has_its_command():
    ranking = musicbench.leaderboard(REFERENCE, markdown="now.md")
    assert Path("now.md").read_text() == (REFERENCE / "leaderboard.md").read_text()
    commands = (REFERENCE / "README.md").read_text()
    assert all(f"`{row.system}`" in commands for board in ranking.boards for row in board.rows)


@pytest.mark.parametrize("path", WITH_PREDICTIONS, ids=lambda p: "/".join(p.parts[-4:-2]))
def test_todays_scorer_gives_the_stored_scores(real_data, path):
    [stored] = (each.result for each in find_results([path.parent]))
    now = musicbench.score(stored.benchmark, path, data=real_data)
    if now.items != stored.items:
        pytest.skip("this copy of the dataset has other test items")
    assert now.fingerprint == stored.fingerprint
    for name in stored.headline:
        assert dict(now.metrics[name]) == pytest.approx(dict(stored.metrics[name]))
