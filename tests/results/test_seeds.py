import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import t

import musicbench
from tests import releases
from tests.helpers import TINY, as_flags, cli
from tests.results.stored import first, tempo_result


def seeded(name, *right_items):
    """One result a seed, laid out as `run --seeds` does."""
    for seed, correct in enumerate(right_items):
        made = tempo_result(name, correct, out="made").folder
        record = json.loads((made / "result.json").read_text())
        record["provenance"]["request"] = {"model": name, "seed": seed}
        (made / "result.json").write_text(json.dumps(record))
        shutil.move(made, f"results/{name}/" + f"seed-{seed}/" * bool(seed) + "tempo/set")
    return f"results/{name}"


def test_a_row_is_the_mean_and_its_interval_holds_both_spreads():
    seeded("a", first(170), first(200), first(230))
    [row] = musicbench.leaderboard().boards[0].rows
    score, mean = row.metrics["accuracy1"], 200 / 290
    notes = ["mean of 3 seeds", "by seed 0.586 0.690 0.793"]
    by_items = 1.96 * math.sqrt(mean * (1 - mean) / 290)
    by_seed = t.ppf(0.975, 2) * 30 / 290 / math.sqrt(3)
    assert (row.system, row.notes, score.value) == ("a", notes, pytest.approx(mean))
    assert mean - score.low == pytest.approx(math.hypot(by_items, by_seed), abs=0.003)


def test_a_lead_that_one_lucky_seed_explains_is_a_tie():
    plain = seeded("plain", *[first(180)] * 3)
    lucky = seeded("lucky", first(260), first(175), first(180))
    steady = seeded("steady", first(204), first(205), first(206))
    better = {
        other: musicbench.compare(plain, other)[0].metrics["accuracy1"] for other in (lucky, steady)
    }
    assert better[lucky].difference == pytest.approx(better[steady].difference)
    assert (better[lucky].better, better[steady].better) == ("tie", "b")
    assert musicbench.compare(plain, f"{lucky}/tempo")[0].metrics["accuracy1"].better == "b"
    rows = musicbench.leaderboard(html="page.html").boards[0].rows
    assert {row.system: row.beaten_by for row in rows}["plain"] == ["steady"]
    assert (
        musicbench.compare(plain, seeded("two", first(9), first(280)))[0].metrics["accuracy1"].low
        == -1
    )
    with pytest.raises(musicbench.InputError, match="inside one another"):
        musicbench.compare(lucky, f"{lucky}/seed-1")
    assert musicbench.compare(lucky, lucky)[0].metrics["accuracy1"].high == 0


def test_check_allows_what_the_baselines_seeds_vary_by():
    new = seeded("new", first(185))
    assert not musicbench.check(new, baseline=seeded("steady", first(209), first(210), first(211)))
    assert musicbench.check(new, baseline=seeded("loose", first(180), first(210), first(240)))


def test_run_repeats_with_further_seeds_and_keeps_the_first(generated):
    command = "run", "tempo/gtzan", "--data", generated, "--name=a", *as_flags(TINY | {"seed": 4})
    assert cli(*command).returncode == 0
    done = cli(*command, "--seeds=3")
    assert done.stderr.count("already done") == 1 and "mean of 3 seeds" in done.stdout
    folders = [f"results/{row.folder}" for row in musicbench.status()]
    assert folders == [f"results/a/{seed}tempo/gtzan" for seed in ("", "seed-5/", "seed-6/")]
    assert [row.seed for row in musicbench.status("results/a/seed-5")] == [5]
    scores = [
        musicbench.leaderboard(each).boards[0].rows[0].metrics["aoe1"].value for each in folders
    ]
    [row] = musicbench.leaderboard().boards[0].rows
    assert len({*scores}) > 1 and row.metrics["aoe1"].value == pytest.approx(np.mean(scores))


def test_results_of_other_weights_or_training_data_are_no_further_seeds():
    folder = seeded("a", first(100), first(200))
    file = Path(folder, "seed-1/tempo/set/result.json")
    record = json.loads(file.read_text())
    for change in ({"inputs_hash": "other"}, {"request": {"model": "a", "seed": 0}}):
        file.write_text(json.dumps(record | {"provenance": record["provenance"] | change}))
        assert len(musicbench.leaderboard().boards[0].rows) == 2
        with pytest.raises(musicbench.InputError, match="several results"):
            musicbench.compare(folder, folder)


def test_a_forced_run_on_new_training_data_is_not_averaged_with_the_old_seeds(tmp_path):
    home = releases.gtzan(tmp_path)
    musicbench.run("tempo/gtzan", data=tmp_path, settings=TINY, name="a", seeds=2)
    (home / "genres/jazz/jazz.00080.wav").unlink()
    musicbench.run("tempo/gtzan", data=tmp_path, settings=TINY, name="a", force=True)
    assert len(musicbench.leaderboard().boards[0].rows) == 2
    with pytest.raises(musicbench.InputError, match="training data, so they are not seeds"):
        musicbench.check("results/a", baseline="results/a")
