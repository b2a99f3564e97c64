"""Training on several datasets, and pooling a suite's test sets."""

import csv
import re
import shutil

import numpy as np
import pytest

import musicbench
from musicbench.errors import InputError
from musicbench.runner import fold
from musicbench.runner.checkpoint import load_checkpoint
from tests.helpers import BRIEF, TINY, as_flags, cli, write

TRAINING_SETS = ["extended-ballroom", "lmd-tempo", "mtg-tempo"]


@pytest.fixture(scope="module")
def paper(all_generated, tmp_path_factory):
    out, trainings = tmp_path_factory.mktemp("paper"), []
    with pytest.MonkeyPatch.context() as patch:
        train = fold.train
        patch.setattr(fold, "train", lambda *given: trainings.append(given) or train(*given))
        results = musicbench.run(
            "tempo@paper", data=all_generated, out=out, settings=BRIEF, name="ours"
        )
    return results, out, len(trainings)


def test_one_model_trains_on_the_union_and_is_tested_on_each_set(paper):
    results, _, trainings = paper
    assert (len(results), trainings) == (7, 1)
    assert all(each.trained_on == TRAINING_SETS for each in results)
    assert len({(each.folder / "model.ckpt").read_bytes() for each in results}) == 1
    heard = load_checkpoint(results[0].folder / "model.ckpt")[0].heard.items
    assert "extended-ballroom/100601" in heard
    assert "extended-ballroom/100600" not in heard  # the generated lists give it to Ballroom


def test_the_pooled_rows_are_means_over_sets_and_over_items(paper, all_generated, tmp_path):
    sizes = []
    for result in paper[0][3:5]:  # one item wrong in the first set, and none in the second
        with (result.folder / "outcomes.csv").open() as stream:
            rows = [f"{row['id']},{row['reference'].split()[0]}" for row in csv.DictReader(stream)]
        answers = "\n".join(["id,bpm", rows[0].replace(",", ",9" if not sizes else ","), *rows[1:]])
        table = write(tmp_path / "answers.csv", answers)
        musicbench.score(result.benchmark, table, data=all_generated, name="other")
        sizes.append(len(rows))
    [[row]] = [table.rows for table in musicbench.leaderboard().suites]
    average, combined = row.dataset_average["accuracy1"], row.combined["accuracy1"]
    assert average.value == pytest.approx(1 - 1 / sizes[0] / 2)
    assert combined.value == pytest.approx(1 - 1 / sum(sizes)) != average.value
    assert combined.low < combined.value < combined.high
    assert row.notes == ["only 2 of 7 test sets", "partial", "overlap unknown"]


def test_a_later_run_takes_the_stored_model_unless_it_would_train_differently(
    paper, all_generated, tmp_path
):
    first = paper[0][0]
    shutil.copytree(first.folder, tmp_path / "results/ours" / first.benchmark)
    options = {"data": all_generated, "name": "ours"}
    [same] = musicbench.run("tempo/smc@paper", settings=BRIEF, **options)
    [other] = musicbench.run("tempo/gtzan@paper", settings=TINY, **options)
    weights = [(each.folder / "model.ckpt").read_bytes() for each in (first, same, other)]
    assert weights[0] == weights[1] != weights[2]
    assert same.provenance["training_seconds"] == first.provenance["training_seconds"]
    assert "not one model" in musicbench.leaderboard().suites[0].rows[0].notes


def test_the_command_prints_the_papers_rows_beside_ours(paper, all_generated):
    options = "--data", all_generated, "--out", paper[1], "--name", "ours", *as_flags(BRIEF)
    shown = cli("run", "tempo@paper", *options).stdout
    assert re.search(r"combined +ours .*\ncombined +Schreiber and Müller 2018 +0.742 +0.921", shown)


def test_eval_needs_no_training_set_but_run_says_how_to_get_each(paper, all_generated, tmp_path):
    shutil.copytree(all_generated / "smc", tmp_path / "smc")
    [result] = musicbench.eval("tempo@paper", checkpoint=paper[0][0].folder, data=tmp_path)
    assert result.score == next(each.score for each in paper[0] if "smc" in each.benchmark)
    with pytest.raises(InputError, match=r"(?s)lmd-tempo: .*mtg-tempo: "):
        musicbench.run("tempo/smc@paper", data=tmp_path)


def test_a_recording_that_trains_under_another_name_is_refused(all_generated, tmp_path):
    data = shutil.copytree(all_generated, tmp_path / "data")
    tested = next((data / "giantsteps-tempo").rglob("*.LOFI.mp3"))
    trains = next((data / "mtg-tempo").rglob("*.LOFI.mp3"))
    old, new = (each.name.partition(".")[0] for each in (trains, tested))
    [tempi] = (data / "mtg-tempo").rglob("*.tsv")
    tempi.write_text(tempi.read_text().replace(old, new))
    trains.rename(trains.with_name(tested.name))  # the same Beatport id, in other audio
    with pytest.raises(InputError, match=rf"{new}.* \(as mtg-tempo/{new}"):
        musicbench.run("tempo/giantsteps-tempo@paper", data=data, settings=TINY)


def test_without_the_papers_lists_nothing_of_extended_ballroom_trains(all_generated, tmp_path):
    data = shutil.copytree(
        all_generated, tmp_path / "data", ignore=shutil.ignore_patterns("eball*")
    )
    with pytest.raises(InputError, match=r"eball_train\.tsv"):
        musicbench.run("tempo/smc@paper", data=data, settings=TINY)


def test_beats_train_on_sets_with_and_without_places(all_generated):
    names = "beat/ballroom", "beat/hainsworth", "beat/smc"
    results = musicbench.run(*names, data=all_generated, settings=TINY | {"epoch_steps": 10})
    assert ["downbeat_f1" in each.metrics for each in results] == [True, True, False]


def test_tempo_is_broken_down_by_range_and_by_genre(trained):
    result = trained["tempo/gtzan"]
    with (result.folder / "outcomes.csv").open() as stream:
        jazz = [float(row["accuracy1"]) for row in csv.DictReader(stream) if "jazz" in row["id"]]
    sizes = {
        facet: {n: e.items for n, e in each.items()} for facet, each in result.breakdowns.items()
    }
    assert sizes["genre"] == {"blues": 3, "jazz": 3, "reggae": 2}
    assert sizes["tempo range"] == {"060 to 090 BPM": 3, "090 to 120 BPM": 3, "150 to 180 BPM": 2}
    assert result.breakdowns["genre"]["jazz"].metrics["accuracy1"].value == np.mean(jazz)
