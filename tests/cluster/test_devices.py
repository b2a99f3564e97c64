"""Two CPU processes stand in for two GPUs."""

import json
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from lightning.fabric.plugins.environments.lightning import find_free_network_port
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.plugins.environments import TorchElasticEnvironment
from torch.utils.data import DataLoader

import musicbench
from musicbench.errors import InputError
from musicbench.formats.tables import read_table
from musicbench.runner.hardware import DDP, Hardware, visible_gpus
from tests import releases
from tests.cluster.linear import Linear
from tests.helpers import TINY, as_flags, cli
from tests.processes import Command, until

MODELS = Path(__file__).with_name("linear.py")


def as_team(*arguments, size=2, before=None):
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(find_free_network_port())}
    shared |= {"WORLD_SIZE": str(size), "GROUP_RANK": "0"}
    ranks = [dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)) for rank in range(size)]
    return [
        each.finish()
        for each in [Command(*arguments, env=shared | rank, before=before) for rank in ranks]
    ]


def weights(folder):
    return torch.load(Path(folder, "model.ckpt"))["state_dict"]


def test_torchrun_on_two_nodes_trains_and_scores_as_one_process_does(generated):
    """Neither the batch of 5 nor the 9 test items divide evenly."""
    settings = {"epochs": 2, "epoch_steps": 4, "batch_size": 5}
    command = ["run", "genre/gtzan", f"--data={generated}", f"--model={MODELS}:Linear", "--json"]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    launch += ["--master-addr=127.0.0.1", f"--master-port={find_free_network_port()}"]
    nodes = [
        subprocess.Popen(
            [
                *launch,
                f"--node-rank={n}",
                "-m",
                "musicbench",
                *command,
                *as_flags(settings),
                "--name=two",
            ],
            stdout=subprocess.PIPE,
        )
        for n in range(2)
    ]
    assert cli(*command, *as_flags(settings), "--name=one").returncode == 0
    said = [node.communicate(timeout=600)[0] for node in nodes]
    [record] = json.loads(b"".join(said))
    assert (record["items"], record["provenance"]["training_devices"]) == (9, 2)
    one, two = Path("results/one/genre/gtzan"), Path("results/two/genre/gtzan")
    torch.testing.assert_close(weights(two), weights(one))
    for a, b in zip(
        *(read_table(each / "history.csv", ["epoch"]) for each in (one, two)), strict=True
    ):
        for name in ("validation/loss", "validation/accuracy", "train/loss"):
            assert float(a[name]) == pytest.approx(float(b[name]), rel=1e-4)


@pytest.mark.parametrize("name", ["genre/gtzan", "transcription/maps"])
def test_a_checkpoint_scores_the_same_on_one_process_and_on_two(trained, generated, name):
    alone = trained[name]
    done = as_team("eval", name, "--data", generated, "--checkpoint", alone.folder, "--name=b")
    assert [each.returncode for each in done] == [0, 0] and alone.items % 2
    shared = Path("results/b", name, "outcomes.csv")
    assert shared.read_text() == (alone.folder / "outcomes.csv").read_text()


def test_no_test_item_is_counted_twice_to_even_out_the_processes(tmp_path):
    """User report 10: right on the first of five clips is 0.2, not 0.333."""
    home = releases.gtzan(tmp_path)
    for genre, numbers in {"blues": (86, 87), "jazz": (86, 87)}.items():
        for number in numbers:
            (home / f"genres/{genre}/{genre}.{number:05}.wav").unlink()
    model = f"--model={MODELS}:Blues"
    leader, follower = as_team("run", "genre/gtzan", "--data=.", model, "--json", *as_flags(TINY))
    [record] = json.loads(leader.stdout + follower.stdout)
    assert (record["items"], record["metrics"]["accuracy"]["value"]) == (5, 0.2)
    assert len(read_table(next(tmp_path.rglob("predictions.csv")), ["id"])) == 5


def test_a_team_goes_on_after_a_nan_and_shares_a_probes_encoding(generated, tmp_path):
    wild = as_flags(TINY | {"lr": 1e30, "epoch_steps": 5, "batch_size": 4})
    done = as_team("run", "genre/gtzan", "beat/gtzan", "--data", generated, *wild)
    assert [each.returncode for each in done] == [1, 1]
    assert "beat/gtzan failed: The" in done[0].stderr and "lower lr" in done[0].stderr
    (tmp_path / "own.py").write_text(
        "import torch\nclass MyEncoder(torch.nn.Module):\n    sample_rate = 8000\n"
        "    def forward(self, x): return x.unfold(1, 400, 400).abs()[..., :7]\n"
    )
    probe = "run", "genre/gtzan", "--data", generated, "--encoder=own.py", "--json"
    two = json.loads(as_team(*probe, "--name=two")[0].stdout)
    assert two[0]["metrics"] == json.loads(cli(*probe, "--name=one").stdout)[0]["metrics"]


def test_a_batch_too_small_for_the_team_is_refused_before_any_work(generated, tmp_path):
    env = {"RANK": "0", "WORLD_SIZE": "8"}
    done = cli("run", "transcription/maps", "--data", generated, env=env)
    assert done.returncode == 2 and "--set batch_size=16" in done.stderr
    assert not list(tmp_path.iterdir())


def train_with_the_callback(data):
    class Own(LightningModule):
        def __init__(self):
            super().__init__()
            self.net = Linear(10)

        def training_step(self, batch):
            return self.net(batch).square().mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    callback = musicbench.BenchmarkCallback("genre/gtzan", model=lambda own: own.net, data=data)
    options = {"strategy": DDP, "plugins": TorchElasticEnvironment(), "logger": False}
    trainer = Trainer(
        devices=2, max_epochs=2, callbacks=callback, enable_checkpointing=False, **options
    )
    trainer.fit(Own(), DataLoader(torch.randn(8, 8000), batch_size=2))
    sys.exit(10 + len(callback.results))


def test_the_callback_works_inside_a_users_own_ddp(generated):
    done = as_team(before=partial(train_with_the_callback, generated))
    assert [each.returncode for each in done] == [12, 10], done[0].stderr


def test_side_by_side_a_killed_process_costs_only_its_benchmark(generated):
    targets = "tempo/gtzan", "genre/gtzan", "transcription/maps"
    run = Command("run", *targets, "--data", generated, "--devices=2", "--json", *as_flags(TINY))
    os.kill(min(until(lambda: len(found := run.descendants()) == 2 and found)), signal.SIGKILL)
    done = run.finish()
    assert done.returncode == 1 and "killed, most often for lack of memory" in done.stderr
    assert len(json.loads(done.stdout)) == 2
    assert sorted(row.state for row in musicbench.status()) == ["done", "done", "failed"]


@pytest.mark.parametrize(("number", "when"), [(signal.SIGINT, "epoch 1/"), (signal.SIGKILL, "")])
def test_stopping_the_command_stops_its_team(generated, number, when):
    endless = as_flags(TINY | {"epochs": 10_000, "batch_size": 4})
    run = Command("run", "tempo/gtzan", "--data", generated, "--devices=2", *endless)
    until(lambda: len(run.descendants()) == 2)
    assert run.wait_for(when).send(number).finish(60).returncode in (128 + number, -number)
    until(lambda: not run.descendants(), 30)


@pytest.mark.parametrize(
    ("devices", "strategy", "widest", "lanes"),
    [
        ("auto", "auto", [16] * 9, [[0], [1], [2], [3]]),
        ("auto", "auto", [16, 16, 16], [[0, 3], [1], [2]]),
        ("auto", "auto", [1, 2], [[0], [1, 2]]),
        (3, "auto", [16], [[0, 1, 2]]),
        ("3,1", "ddp", [16, 16], [[3, 1]]),
        ("2,", "auto", [16, 16], [[2]]),
        ([2], "auto", [16], [[2]]),
        (-1, "single_device", [16], [[0]]),
    ],
)
def test_how_four_gpus_are_shared(monkeypatch, devices, strategy, widest, lanes):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    assert Hardware(devices, strategy).lanes(widest) == lanes


def test_a_child_sees_only_gpus_that_we_were_given(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5, 7,GPU-ab")
    assert visible_gpus([2, 1]) == "GPU-ab,7"
    with pytest.raises(InputError, match="more than the 3 GPUs"):
        Hardware(4).indices()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"devices": 0}, "--devices takes"),
        ({"devices": "1,1"}, "--devices takes"),
        ({"devices": "cuda:0"}, "--devices takes"),
        ({"strategy": "fsdp"}, "Unknown strategy"),
        ({"precision": "8"}, "Bad setting precision"),
        ({"seeds": 0}, "--seeds takes"),
    ],
)
def test_bad_options_are_refused_before_any_work(generated, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        musicbench.run("genre/gtzan", data=generated, **options)
    assert not list(tmp_path.iterdir())
