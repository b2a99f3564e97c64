import csv
import json
import shutil

import numpy as np
import pytest
import soundfile
import torch

import musicbench
from musicbench.errors import Incomplete, InputError
from musicbench.registry import TASKS
from musicbench.runner.checkpoint import load_checkpoint
from musicbench.tasks.genre import Genre
from tests import releases
from tests.helpers import TEST_ITEMS, TINY, as_flags, cli, write


def run_genre(data, **options):
    [result] = musicbench.run(
        "genre/gtzan", data=data, **{"settings": TINY, "model": "mel-cnn"} | options
    )
    return result


def table(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize("name", TEST_ITEMS)
def test_every_benchmark_trains_and_scores_on_its_releases_layout(trained, name):
    result = trained[name]
    assert result.items == TEST_ITEMS[name] == len(table(result.folder / "outcomes.csv"))
    assert result.score.value > result.baseline.metrics[result.primary].value
    assert (result.caveats, result.overlap) == (["partial"], "no")
    assert result.folder.parts[-3:] == (result.system, *name.split("/"))
    assert len(list(result.folder.glob("figures/*.png"))) == 1 + len(
        TASKS[result.task].figures
    ) + bool(result.breakdowns)
    record = (result.folder / "result.json").read_text()
    assert str(result.folder.parents[3]) not in record
    assert next(iter(json.loads(record)["metrics"])) == result.primary


def test_the_stored_predictions_give_the_stored_score(trained):
    result = trained["genre/gtzan"]
    rows = table(result.folder / "predictions.csv")
    assert result.score.value == np.mean([row["id"].startswith(row["label"]) for row in rows])
    assert result.baseline.lead.value == pytest.approx(result.score.value - 1 / 3)


def test_the_tested_weights_are_those_that_validation_chose(generated, monkeypatch):
    def spoil_the_last_epoch(task):
        if task.current_epoch == 2:
            task.model.head[1].bias.data[1] = 1000

    monkeypatch.setattr(Genre, "on_validation_start", spoil_the_last_epoch)
    result = run_genre(generated, settings={"epochs": 3, "epoch_steps": 15, "batch_size": 4})
    scores = [float(row["validation/accuracy"]) for row in table(result.folder / "history.csv")]
    assert scores[2] == 0 < scores[result.provenance["chosen_epoch"] - 1] == max(scores)
    assert load_checkpoint(result.folder / "model.ckpt")[1].model.head[1].bias[1] < 1
    assert result.score.value > 0


def test_test_items_choose_neither_epoch_nor_threshold(tmp_path):
    def run(name):
        settings = {"epochs": 3, "epoch_steps": 12}
        return musicbench.run("transcription/maps", data=tmp_path, settings=settings, name=name)[0]

    home = releases.maps(tmp_path)
    first = run("first")
    for recording in home.glob("ENSTDk*/MUS/*.wav"):
        soundfile.write(recording, np.zeros(6 * 8000), 8000)
    second = run("second")
    assert first.score.value > 0 == second.score.value
    for name in ("model.ckpt", "history.csv"):
        assert (first.folder / name).read_bytes() == (second.folder / name).read_bytes()
    assert second.fingerprint == first.fingerprint and second.audio_hash != first.audio_hash


def test_a_cap_on_hours_shortens_training_but_never_the_test(generated, capsys):
    result = run_genre(generated, settings=TINY | {"train_hours": 20 / 3600})
    assert "train: 3 items" in capsys.readouterr().err and result.items == 9


def test_under_slurm_a_stray_checkpoint_is_not_loaded(generated, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "1")
    monkeypatch.setenv("SLURM_JOB_NAME", "job")
    write(tmp_path / "hpc_ckpt_1.ckpt", "another project's")
    assert run_genre(generated).items == 9


def test_data_one_level_off_gets_a_hint(generated):
    with pytest.raises(InputError, match=f"Did you mean --data {generated}"):
        run_genre(generated / "gtzan")


def test_the_seed_changes_a_result_and_the_workers_do_not(generated):
    def predictions(**settings):
        result = run_genre(generated, settings=TINY | {"epochs": 2} | settings)
        return (result.folder / "predictions.csv").read_text()

    assert predictions(seed=1) != predictions(seed=2) == predictions(seed=2, workers=2, lr=3e-3)


def test_mixed_precision_trains_and_still_scores_in_float32(generated):
    result = run_genre(generated, precision="bf16")
    _, task = load_checkpoint(result.folder / "model.ckpt")
    [row] = musicbench.predict(
        generated / "gtzan/genres/blues/blues.00085.wav", checkpoint=result.folder / "model.ckpt"
    )
    assert result.provenance["training_precision"] == "bf16-mixed"
    assert {weight.dtype for weight in task.parameters()} == {torch.float32}
    assert row["scores"]["jazz"] == float(table(result.folder / "predictions.csv")[0]["jazz"])


def test_one_failed_benchmark_does_not_stop_the_others(tmp_path):
    releases.gtzan(tmp_path / "data")
    write(next(releases.maps(tmp_path / "data").glob("ENSTDkCl/MUS/*.mid")), "MThd")
    done = cli(
        "run",
        "tempo",
        "transcription",
        "instruments",
        "genre",
        "--data",
        "data",
        "--json",
        *as_flags(TINY),
    )
    assert done.returncode == 1
    assert [r["benchmark"] for r in json.loads(done.stdout)] == [
        f"{task}/gtzan" for task in ("tempo", "genre")
    ]
    assert "ENSTDkCl.mid: cannot be read as MIDI" in done.stderr
    assert "irmas: musicbench data download irmas" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_diverging_model_fails_and_stores_nothing(generated, tmp_path):
    with pytest.raises(Incomplete, match="lower lr"):
        run_genre(generated, settings=TINY | {"lr": 1e30, "epoch_steps": 5})
    assert not list(tmp_path.rglob("result.json"))


def test_finished_work_is_skipped_and_other_work_never_replaces_it(tmp_path):
    home = releases.gtzan(tmp_path)
    first = run_genre(tmp_path, name="mine")
    written = (first.folder / "result.json").stat().st_mtime_ns
    assert run_genre(tmp_path, name="mine") == first
    with pytest.raises(InputError, match=r"lr was 0.003, not 0.01.*--force"):
        run_genre(tmp_path, name="mine", settings=TINY | {"lr": 0.01})
    shutil.copy(home / "genres/jazz/jazz.00080.wav", home / "genres/jazz/jazz.00081.wav")
    with pytest.raises(InputError, match="different data"):
        run_genre(tmp_path, name="mine")
    with pytest.raises(Incomplete):
        run_genre(tmp_path, name="mine", force=True, settings=TINY | {"lr": 1e30, "epoch_steps": 5})
    assert (first.folder / "result.json").stat().st_mtime_ns == written
    assert run_genre(tmp_path, name="mine", force=True).provenance != first.provenance


def test_a_folder_of_other_files_is_not_replaced(generated, tmp_path):
    notes = write(tmp_path / "results/mine/genre/gtzan/notes.txt", "keep")
    with pytest.raises(InputError, match="not a readable result"):
        run_genre(generated, name="mine")
    assert notes.read_text() == "keep"


def test_default_names_tell_runs_apart(generated):
    result = run_genre(generated, model="mel-cnn", quick=True, settings=TINY | {"lr": "3e-4"})
    assert result.system == "mel-cnn-quick-batch_size=2-epoch_steps=2-epochs=1-lr=0.0003"
    assert "quick" in result.caveats


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        (["tempo/gtzn"], {}, "Did you mean 'tempo/gtzan'"),
        (["genre"], {"model": "melcnn"}, "Did you mean 'mel-cnn'"),
        (["genre"], {"settings": {"epoch": 1}}, "Did you mean 'epochs'"),
        (["genre"], {"settings": {"lr": "fast"}}, "Bad setting lr=fast"),
        (["genre"], {"settings": {"width": 0}}, "Bad setting width=0"),
        (["tempo"], {"settings": {"shrinkage": 1}}, "Unknown setting 'shrinkage'"),
        (["tempo/gtzan"], {"model": "mel-cnn"}, "it is for instruments and genre"),
        (["genre"], {"name": "../outside"}, "cannot name a result"),
        (["genre/gtzan"], {"data": None}, "data download gtzan"),
        ([], {"all": True, "data": "."}, "Found no folder with audio"),
        ([], {"all": True, "data": "nowhere"}, "no folder nowhere"),
        (["genre"], {"degrade": "mp3=33"}, "MP3's bit rates are"),
        (["genre"], {"degrade": "nois=3"}, "Did you mean 'noise'"),
        (["genre"], {"settings": {"learning_rate": 1}}, "Did you mean 'lr'"),
        ([], {}, "--all"),
    ],
)
def test_bad_requests_are_refused_before_any_work(generated, tmp_path, targets, options, message):
    with pytest.raises(InputError, match=message):
        musicbench.run(*targets, **{"data": generated} | options)
    assert not list(tmp_path.iterdir())
