"""Real processes meet the faults of a cluster."""

import json
import os
import random
import resource
import shutil
import signal
import sys
import traceback
from functools import partial
from pathlib import Path

import pytest
import torch

import musicbench
from musicbench.audio import cache
from musicbench.tasks.tempo import Tempo
from tests import releases
from tests.helpers import TINY, as_flags, cli, write
from tests.processes import Command, children_of, lives, until
from tests.reports.wandb_files import history, records

BOTH = "tempo/gtzan", "genre/gtzan"
SOME = {"epochs": 4, "epoch_steps": 3, "batch_size": 2}
ENDLESS = TINY | {"epochs": 10_000}
OFFLINE = {"WANDB_MODE": "offline"}


def arguments(data, *more, settings=SOME, name="a", targets=BOTH):
    return "run", *targets, "--data", data, "--name", name, "--json", *as_flags(settings), *more


def stored(name, files=("predictions.csv", "history.csv", "model.ckpt")):
    return [Path("results", name, each, file).read_bytes() for each in BOTH for file in files]


def kill_in(function, countdown):
    """SIGKILL at that many-th use of a file while `function` is running."""
    left = [countdown]

    def hook(event, details):
        if event in ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir"):
            frames = traceback.walk_stack(sys._getframe())
            left[0] -= any(frame.f_code.co_name == function for frame, _ in frames)
            if not left[0]:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def test_twenty_kills_change_no_prediction_and_split_no_wandb_run(generated, tmp_path):
    assert cli(*arguments(generated, name="unbroken")).returncode == 0
    env, draw = OFFLINE | {"MUSICBENCH_CACHE": str(tmp_path / "cache")}, random.Random(0).randint
    caching = [("cache_samples", draw(1, 40)) for _ in range(4)]
    training = [("_descend", draw(10, 40)), ("on_train_epoch_end", draw(1, 4))] * 2
    moments = [
        *caching,
        *training,
        ("save_checkpoint", draw(1, 3)),
        ("answer_share", draw(1, 8)),
        ("examine", draw(20, 40)),
        ("staging", 1),
        ("log_result", draw(1, 5)),
        ("clear_workspace", 3),
        *[("_descend", draw(10, 40)), ("on_train_epoch_end", draw(5, 8))],  # the second benchmark
        ("on_train_epoch_end", draw(1, 4)),
        ("_as_stored", draw(1, 4)),
        ("draw_figures", draw(1, 4)),
        ("log_result", draw(1, 5)),
    ]
    said = ""
    for moment in moments:
        killed = Command(*arguments(generated), env=env, before=partial(kill_in, *moment)).finish()
        assert killed.returncode == -signal.SIGKILL, (moment, killed.stderr)
        said += killed.stderr
    assert len(moments) == 20 and "resuming after epoch" in said and "Warning" not in said
    assert [row.state for row in musicbench.status()] == ["stopped", "done", "done", "done"]
    last = cli(*arguments(generated), env=env)
    assert last.returncode == 0 and last.stderr.count("already done") == 2
    assert stored("a") == stored("unbroken")
    parts = sorted(tmp_path.glob("results/wandb/offline-run-*"))
    assert len({part.name.split("-")[3] for part in parts}) == 2 < len(parts)
    assert "test/accuracy" in history(records(parts[-1]))[-1]


def kill_between_the_moves():
    def hook(event, details):
        if event == "os.rename" and str(details[0]).endswith("/result"):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


def test_a_kill_while_replacing_a_result_loses_nothing(generated):
    command = arguments(generated, settings=TINY, targets=BOTH[:1])
    assert cli(*command).returncode == 0
    notes = write(Path("results/a/tempo/gtzan/notes.txt"), "mine")
    killed = Command(*command, "--force", before=kill_between_the_moves).finish()
    assert killed.returncode == -signal.SIGKILL and not notes.exists()
    assert cli(*command).returncode == 0 and notes.read_text() == "mine"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_with_its_loaders_and_wandb(generated, number):
    settings = ENDLESS | {"workers": 2, "epoch_steps": 10_000}
    run = Command(*arguments(generated, settings=settings), env=OFFLINE).wait_for("W&B")
    children = until(lambda: len(found := children_of(run.process.pid)) >= 3 and found)
    assert run.send(number).finish(60).returncode == 128 + number
    until(lambda: not any(map(lives, children)) and not run.descendants(), 30)
    assert "Traceback" not in run.stderr
    assert [row.state for row in musicbench.status()] == ["stopped"]


def run_out_of_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 40, 1 << 40))
    Tempo.augment = lambda task, audio: torch.ones(1 << 42)


def kill_a_loader():
    Tempo.target = lambda *given: os.kill(os.getpid(), signal.SIGKILL)


def diverge():
    Tempo.loss = lambda task, logits, targets: logits.sum() * float("nan")


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (run_out_of_memory, "Out of memory. Lower `batch_size`"),
        (kill_a_loader, "--set workers=0"),
        (diverge, "Try a lower lr"),
    ],
)
def test_a_fault_names_its_remedy_and_the_next_benchmark_goes_on(generated, fault, remedy):
    done = Command(*arguments(generated, settings=TINY | {"workers": 1}), before=fault).finish()
    assert done.returncode == 1 and remedy in done.stderr and "Traceback" not in done.stderr
    assert [record["benchmark"] for record in json.loads(done.stdout)] == ["genre/gtzan"]
    shown = cli("status")
    assert shown.returncode == 1 and remedy in shown.stdout


def allow_files_of(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("when", ["caching", "saving"])
def test_a_full_disk_is_named_and_costs_nothing_that_was_written(generated, tmp_path, when):
    command = arguments(generated, settings=TINY)
    assert cli(*command).returncode == 0
    before = stored("a")
    env = {"MUSICBENCH_CACHE": str(tmp_path / "cache")} if when == "caching" else {}
    full = Command(*command, "--force", env=env, before=partial(allow_files_of, 20_000)).finish()
    assert full.returncode == 1 and "Traceback" not in full.stderr
    assert "genre/gtzan failed: The disk is full" in full.stderr and "cache clear" in full.stderr
    assert stored("a") == before and not list(tmp_path.rglob("._*.*"))


def refuse_writes_below(folder):
    """Root may write anywhere, so a read-only mount is imitated at the system's door."""

    def hook(event, details):
        is_write = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if (is_write or event in ("os.mkdir", "os.rename")) and str(details[0]).startswith(folder):
            raise OSError(30, "Read-only file system", str(details[0]))

    sys.addaudithook(hook)


def test_data_may_be_read_only_and_a_read_only_cache_or_out_is_named(generated):
    read_only = partial(refuse_writes_below, str(generated))
    command = arguments(generated, settings=TINY, targets=BOTH[:1])
    assert Command(*command, before=read_only).finish().returncode == 0
    done = Command(*command, "--out", generated / "results", before=read_only).finish()
    assert done.returncode == 2 and "Change --out" in done.stderr
    env = {"MUSICBENCH_CACHE": str(generated / "cache")}
    done = Command(*command, "--force", env=env, before=read_only).finish()
    assert done.returncode == 1 and "move --out or MUSICBENCH_CACHE" in done.stderr


def spoil(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4000] = b"\x55" * 4000
    path.write_bytes(content)


def test_damage_to_the_cache_or_to_a_resume_file_changes_no_result(generated, tmp_path):
    env = {"MUSICBENCH_CACHE": str(tmp_path / "cache")}
    assert cli(*arguments(generated, name="whole"), env=env).returncode == 0
    Command(*arguments(generated), env=env, before=partial(kill_in, "examine", 1)).finish()
    for entry in tmp_path.glob("cache/audio/*/*.npy"):
        spoil(entry)
    write(next(tmp_path.glob("cache/hashes/*/*")), "")
    spoil(next(tmp_path.glob("results/.unfinished/*/resume.ckpt")))
    done = cli(*arguments(generated), env=env)
    assert "damaged, and is made again" in done.stderr and "starts again" in done.stderr
    assert stored("a") == stored("whole")


def tell_of_decoding():
    decode = cache.decode
    cache.decode = lambda *given: print("decoding", *given, file=sys.stderr) or decode(*given)


@pytest.mark.parametrize("force", [[], ["--force"]], ids=["plain", "forced"])
def test_four_runs_at_once_do_each_thing_once(tmp_path, force):
    releases.gtzan(data := tmp_path / "data")
    env = {"MUSICBENCH_CACHE": str(tmp_path / "cache")}
    command = arguments(data, *force, settings=TINY | {"epoch_steps": 10})
    runs = [Command(*command, env=env, before=tell_of_decoding) for _ in range(4)]
    done = [run.finish() for run in runs]
    said = "".join(each.stderr for each in done)
    assert {each.returncode for each in done} == {0} and len({each.stdout for each in done}) == 1
    decodings = [line for line in said.splitlines() if line.startswith("decoding")]
    assert len(decodings) == len({*decodings}) > 9 and said.count("epoch 1/1") == 2
    together = stored("a")
    shutil.rmtree("results")
    assert cli(*command).returncode == 0 and stored("a") == together
