"""The plug-ins of the manual, each in its one file."""

import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

import musicbench
from musicbench.datamodules.locate import dataset_class
from musicbench.errors import InputError
from tests.helpers import ROOT, cli, save, sine, write

FILES = "notes.py", "pitch_net.py", "pitch.py", "suite.toml"
UNPICKLE = "import pickle, sys; print(pickle.load(sys.stdin.buffer).name)"


@pytest.fixture
def examples(tmp_path):
    manual = (ROOT / "docs/own.md").read_text("utf-8")
    blocks = dict(re.findall(r"```\w+ file=(\S+)\n(.*?)```", manual, re.DOTALL))
    return {name: write(tmp_path / "mine" / name, blocks[name]) for name in FILES}


def naming(*files):
    return {"MUSICBENCH_PLUGINS": os.pathsep.join(map(str, files))}


def test_a_dataset_a_model_a_task_and_a_benchmark_are_one_file_each(examples, monkeypatch):
    for player in range(10):
        for pitch in (45, 57, 64):
            tone = sine(440 * 2 ** ((pitch - 69) / 12), 0.3) / (2 + player)
            save(Path(f"data/notes/{player}-{pitch}.wav"), tone)
    for name, value in naming(*examples.values()).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "path", [*sys.path])  # their folder is added to it

    [result] = musicbench.run("pitch", data="data")
    assert (result.benchmark, result.model, result.score.value) == ("pitch/notes", "pitch-net", 1)
    assert (result.items, result.groups, result.partial) == (6, 2, False)
    assert result.baseline.metrics["accuracy"].value == pytest.approx(1 / 3)
    assert musicbench.predict("data/notes/0-57.wav", checkpoint=result.folder)[0]["pitch"] == 57
    scored = musicbench.score("pitch/notes", result.folder / "predictions.csv", data="data")
    assert (scored.fingerprint, scored.metrics) == (result.fingerprint, result.metrics)

    sent = pickle.dumps(dataset_class("notes"))  # as to a worker or a cluster job
    assert subprocess.check_output([sys.executable, "-c", UNPICKLE], input=sent).strip() == b"notes"

    monkeypatch.delenv("MUSICBENCH_PLUGINS")
    with pytest.raises(InputError, match="Unknown task 'pitch'"):
        musicbench.predict("data/notes/0-57.wav", checkpoint=result.folder)


def test_listing_runs_no_plug_in_and_reports_the_broken_ones(examples):
    model, suite = (examples[name].read_text() for name in ("pitch_net.py", "suite.toml"))
    broken = {
        "taken.py": (model.replace("pitch-net", "tcn"), "its name is taken"),
        "computed.py": (model.replace('("pitch",)', "ALL"), "`tasks` must be written out"),
        "comma.py": (model.replace('("pitch",)', '("pitch")'), "`tasks` must be a tuple"),
        "bare.py": (model.replace("about =", "_ ="), "states no `about`"),
        "nameless.py": ("class Net: ...", "none of its classes states a `name`"),
        "syntax.py": ("class", "syntax.py, line 1"),
        "ours.toml": (suite.replace("pitch/notes", "key/gtzan"), "redefines key/gtzan"),
        "typo.toml": (suite.replace("version", "verson"), "benchmarks.0.version"),
        "task.toml": (suite.replace("pitch/", "pich/"), "Did you mean 'pitch'"),
    }
    for file in examples.values():
        if file.suffix == ".py":
            write(file, f"raise SystemExit('it ran')\n{file.read_text()}")
    files = [write(Path(name), text) for name, (text, _) in broken.items()]
    done = cli("list", "--json", env=naming(*examples.values(), *files, "absent.py"))
    listed = {kind: {row["name"] for row in rows} for kind, rows in json.loads(done.stdout).items()}
    assert "pitch/notes" in listed["benchmarks"] and "pitch-net" in listed["models"]
    assert listed["suites"] & {"suite", "ours", "typo", "task"} == {"suite"}
    for name, (_, problem) in (broken | {"absent.py": ("", "no such")}).items():
        assert re.search(f"{name}.* is left out: .*{re.escape(problem)}", done.stderr), name
