"""The slow tests: whole commands, with models that must really learn."""

import json

import pytest

import musicbench
from musicbench.formats.tables import read_table
from musicbench.registry import TASKS
from tests.helpers import ROOT, cli


def test_the_demo_beats_the_trivial_baselines_and_passes_the_projects_own_gate():
    done = cli("run", "--all", "--json")
    assert done.returncode == 0, done.stderr
    records = json.loads(done.stdout)
    assert [record["benchmark"] for record in records] == [f"{task}/synth" for task in TASKS]
    for record in records:
        model, trivial = (
            each["metrics"][record["primary"]] for each in (record, record["baseline"])
        )
        assert trivial["high"] < model["low"] <= model["value"] <= 1
        assert model["value"] - trivial["value"] > model["high"] - model["low"]
        assert record["synthetic"] and not record["partial"]
    gate = cli("check", "results/default", "--baseline", ROOT / "results/baseline")
    assert gate.returncode == 0, gate.stdout + gate.stderr
    shown = cli("run", "instruments", "key")
    assert shown.stderr.count("already done") == 2
    assert f"{records[0]['metrics']['f1_micro']['value']:.3f}" in shown.stdout


@pytest.mark.parametrize("name", ["tempo/gtzan", "transcription/maps"])
def test_models_learn_real_music(real_data, name):
    settings = {"epochs": 1, "epoch_steps": 100, "train_hours": 1, "validation_hours": 0.1}
    [result] = musicbench.run(name, data=real_data, settings=settings)
    assert result.score.low > result.baseline.metrics[result.primary].high
    assert result.items == 290 or "maps" in name


@pytest.mark.parametrize(
    ("name", "model", "settings"),
    [
        ("instruments/synth", "mfcc-mlp", {"epoch_steps": 60}),
        (
            "instruments/synth",
            "attention",
            {"epoch_steps": 50, "batch_size": 16, "aggregation": "s2"},
        ),
        (
            "instruments/synth",
            "mel-alexnet",
            {"epoch_steps": 80, "batch_size": 16, "width": 8, "lr": 3e-3},
        ),
        ("tempo/synth", "tempo-cnn", {"epoch_steps": 60, "batch_size": 8, "lr": 1e-3}),
        (
            "transcription/synth",
            "velocity-lstm",
            {"epoch_steps": 120, "batch_size": 4, "width": 64, "lr": 0.02},
        ),
        (
            "transcription/synth@ensemble",
            "harmonic-cnn",
            {"epoch_steps": 150, "width": 16, "lr": 0.015},
        ),
    ],
    ids=["mfcc", "attention", "alexnet", "tempo-cnn", "lstm", "ensemble"],
)
def test_the_other_models_learn(name, model, settings):
    [result] = musicbench.run(name, model=model, settings=settings | {"epochs": 1})
    assert result.score.low > result.baseline.metrics[result.primary].high


def test_the_siamese_network_learns_its_seen_labels():
    """So brief a training does not yet carry over to the few unseen ones beyond doubt."""
    settings = {"epochs": 1, "epoch_steps": 100, "batch_size": 16, "optimiser": "adamw"}
    [result] = musicbench.run("zero-shot/synth", model="choi-siamese", settings=settings)
    [epoch] = read_table(result.folder / "history.csv", ["epoch"])
    assert float(epoch["validation/auc_l"]) > 0.6
