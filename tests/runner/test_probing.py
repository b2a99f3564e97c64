from pathlib import Path

import numpy as np
import pytest
import torch
from lightning.pytorch import LightningModule, Trainer

import musicbench
from musicbench.errors import Incomplete, InputError
from musicbench.formats.tables import read_table
from musicbench.registry import TASKS
from musicbench.runner import probing
from musicbench.runner.checkpoint import load_checkpoint
from musicbench.user_code import load_code
from tests import releases, tiny_models
from tests.helpers import TINY, save, write

FEW = {"epochs": 8}


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.setenv("MUSICBENCH_CACHE", str(tmp_path / "cache"))
    return str(write(tmp_path / "mine.py", tiny_models.MEL_ENCODER))


def test_one_command_probes_all_eight_tasks_and_encodes_each_file_once(tmp_path):
    mine = str(write(tmp_path / "mine.py", tiny_models.MEL_ENCODER + "# of this test alone\n"))
    results = musicbench.run(all=True, encoder=mine, settings={"epochs": 4, "lr": 0.03})
    assert [each.task for each in results] == list(TASKS)
    assert sum(shape[1] == 12 * 16_000 for shape in load_code(mine).calls) == 640
    assert {shape[0] for shape in load_code(mine).calls} == {1}
    for each in results:
        assert (
            each.provenance["probe"]["layer"] != 0 and (each.folder / "figures/layers.png").exists()
        )
        assert each.overlap == "unknown" and each.system.startswith("mine-probe")
        if each.task != "tempo":  # which a mean spectrum barely shows
            assert each.baseline.lead.low > 0, each.benchmark


@pytest.mark.parametrize("change", ["mix=0.5", "effects=true", "clip_norm=1", "save_every=1"])
def test_a_setting_that_a_probe_would_ignore_is_refused(mine, change):
    name, value = change.split("=")
    with pytest.raises(InputError, match=f"{name} would have no effect on probe"):
        musicbench.run("instruments/synth", encoder=mine, settings={name: value})


def test_the_test_items_choose_nothing_and_the_chosen_head_is_the_one_that_is_scored(
    tmp_path, mine
):
    home = releases.gtzan(tmp_path)
    [first] = musicbench.run("genre/gtzan", data=tmp_path, encoder=mine, settings=FEW, name="a")
    probe = first.provenance["probe"]
    assert max(probe["by_layer"], key=lambda row: row["score"])["layer"] == probe["layer"] == 1
    clips = sorted(home.glob("genres/*/*.0008[34].wav"))
    rows = musicbench.predict(clips, checkpoint=first.folder, code=mine)
    assert np.mean([row["label"] in row["file"] for row in rows]) == probe["by_layer"][1]["score"]
    stored = read_table(first.folder / "predictions.csv", ["id"])
    [row] = musicbench.predict(
        home / "genres/blues/blues.00085.wav", checkpoint=first.folder, code=mine
    )
    assert len(stored) == 9 and row["scores"]["jazz"] == float(stored[0]["jazz"])

    for seed, clip in enumerate(home.glob("genres/*/*.0008[5-7].wav")):
        save(clip, np.random.default_rng(seed).normal(0, 0.1, 20_000))
    [second] = musicbench.run("genre/gtzan", data=tmp_path, encoder=mine, settings=FEW, name="b")
    assert len({(each.folder / "model.ckpt").read_bytes() for each in (first, second)}) == 1


def test_a_second_checkpoint_of_one_class_never_gets_the_firsts_score(generated, mine):
    [first] = musicbench.run("genre/gtzan", data=generated, encoder=mine, settings=FEW)
    write(
        first.folder.parents[3].absolute() / "mine.py",
        tiny_models.MEL_ENCODER.replace("ones(())", "zeros(())"),
    )
    with pytest.raises(InputError, match="different data"):
        musicbench.run("genre/gtzan", data=generated, encoder=mine, settings=FEW)
    with pytest.raises(InputError, match="other weights"):
        load_checkpoint(first.folder / "model.ckpt", code=mine)
    [second] = musicbench.run("genre/gtzan", data=generated, encoder=mine, settings=FEW, force=True)
    assert (first.score.value, second.score.value) == (1, pytest.approx(1 / 3))


def test_an_encoder_that_fails_on_one_file_fails_the_benchmark(generated, tmp_path):
    code = tiny_models.MEL_ENCODER.replace("self.gain *", "(1 if len(calls) < 9 else torch.nan) *")
    with pytest.raises(Incomplete, match="NaN"):
        musicbench.run("genre/gtzan", data=generated, encoder=write(tmp_path / "nan.py", code))
    assert not list(tmp_path.rglob("result.json"))


def test_a_head_in_the_grid_learns_as_it_would_alone_under_adamw(generated, mine, monkeypatch):
    seen = {}

    def spy(task, training, validation, descend=probing._descend):
        seen.update(
            task=task, batch=next(training.fixed()), found=descend(task, training, validation)
        )
        return seen["found"]

    monkeypatch.setattr(probing, "_descend", spy)
    musicbench.run("genre/gtzan", data=generated, encoder=mine, settings={"epochs": 3, "lr": 1e-3})
    task, (features, targets), (best, _, epochs) = seen.values()
    inputs = ((features - task.model.mean) / task.model.deviation)[:, 1]
    alone = torch.nn.Linear(48, 10)
    torch.nn.init.zeros_(alone.weight), torch.nn.init.zeros_(alone.bias)
    optimizer = torch.optim.AdamW(alone.parameters(), 3e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 3)
    for _ in range(int(epochs[1, 1])):
        optimizer.zero_grad()
        task.loss(alone(inputs), targets).backward()
        optimizer.step(), schedule.step()
    assert epochs[1, 1] == 3
    # Where a gradient is all but 0, Adam's step follows its rounding. Those are the absent genres'.
    torch.testing.assert_close(
        best.weights[0][1, 1].T[[0, 5, 8]], alone.weight[[0, 5, 8]], atol=1e-5, rtol=0
    )


def test_marbles_protocol_adds_a_learned_mix_of_layers(generated, mine):
    [result] = musicbench.run(
        "genre/gtzan",
        data=generated,
        encoder=mine,
        model="marble-probe",
        settings={"epochs": 30, "patience": 3},
    )
    rows = result.provenance["probe"]["by_layer"]
    assert [row["layer"] for row in rows] == [0, 1, 2, "mix"] and rows[-1]["score"] == 1
    assert {row["lr"] for row in rows} <= {5e-5, 1e-4, 5e-4, 1e-3, 5e-3, 1e-2}
    assert result.provenance["request"]["hidden"] == 512


def test_fine_tuning_changes_the_encoder_for_clips_and_for_frames(generated, tmp_path):
    folder = tiny_models.wav2vec2(tmp_path / "model")
    settings = TINY | {"seconds": 4}
    results = musicbench.run(
        "genre/gtzan",
        "beat/gtzan",
        data=generated,
        encoder=folder,
        model="fine-tuned",
        settings=settings,
    )
    name = "feature_projection.projection.weight"
    original = load_code("transformers:Wav2Vec2Model").from_pretrained(folder).get_parameter(name)
    for result in results:
        tuned = load_checkpoint(result.folder / "model.ckpt")[1].model.network.get_parameter(name)
        assert 0 < (tuned - original).abs().max() < 1e-3


def test_an_encoder_without_frames_does_the_tasks_that_need_none(generated, tmp_path, capsys):
    clips = write(
        tmp_path / "clips.py",
        tiny_models.MEL_ENCODER.replace("return [", "return bands.mean(1)  # ["),
    )
    [result] = musicbench.run("genre/gtzan", "beat", data=generated, encoder=clips, settings=FEW)
    assert result.task == "genre" and "gives no frames, so beat/gtzan" in capsys.readouterr().err
    with pytest.raises(InputError, match="gives no frames"):
        musicbench.run("beat/gtzan", data=generated, encoder=clips)


def test_the_callback_leaves_the_users_training_as_it_would_have_been(generated, mine):
    class Pretraining(LightningModule):
        def __init__(self):
            super().__init__()
            self.encoder = load_code(f"{mine}:MelEncoder")()

        def training_step(self, audio):
            return self.encoder(audio + torch.randn_like(audio))[1].square().mean()

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 0.1)

    def train(*callbacks):
        torch.manual_seed(0)
        options = {"logger": False, "enable_checkpointing": False, "accelerator": "cpu"}
        Trainer(max_epochs=2, callbacks=list(callbacks), **options).fit(
            module := Pretraining(), torch.utils.data.DataLoader(torch.ones(2, 4000))
        )
        return module.encoder.gain.item(), module.encoder.training, torch.rand(()).item()

    callback = musicbench.BenchmarkCallback(
        "genre/gtzan",
        encoder=lambda module: module.encoder,
        data=generated,
        settings=FEW,
        name="training",
    )
    assert train(callback) == train()
    assert [each.system for each in callback.results] == ["training-step-2", "training-step-4"]
    assert [row["key"] for row in musicbench.cache.list()] == ["audio"]


def test_a_checkpoint_refuses_an_encoder_whose_answers_have_changed(generated, mine):
    [result] = musicbench.run("genre/gtzan", data=generated, encoder=mine, settings=FEW)
    options = {"data": generated, "checkpoint": result.folder, "code": mine}
    write(Path(mine), tiny_models.MEL_ENCODER + "# a comment\n")
    assert musicbench.eval("genre/gtzan", **options)[0].metrics == result.metrics
    write(Path(mine), tiny_models.MEL_ENCODER.replace(".mT", ".mT.flip(2)"))
    with pytest.raises(InputError, match="other weights or code"):
        musicbench.eval("genre/gtzan", **options)
