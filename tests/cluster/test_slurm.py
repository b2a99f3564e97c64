"""Against a real one-node SLURM where that is installed, and else submitit's local executor."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import musicbench
from musicbench.errors import InputError
from musicbench.runner import slurm
from tests import releases
from tests.helpers import ROOT, TINY, as_flags, cli, write
from tests.processes import children_of, until

HAS_SLURM = bool(shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin"))
needs_slurm = pytest.mark.skipif(not HAS_SLURM, reason="needs Debian's slurm-wlm")

# It holds its second epoch back while the file `hold` is there.
HELD = """
import pathlib, time
from tests.cluster.linear import Linear

class Held(Linear):
    steps = 0

    def forward(self, audio):
        self.steps += self.training
        while self.steps > 2 and pathlib.Path("hold").exists():
            time.sleep(0.05)
        return super().forward(audio)
"""


@pytest.fixture(scope="module")
def executor():
    if not HAS_SLURM:
        yield "local"
        return
    script = ROOT / "cluster/local-slurm"
    # Not under pytest's own folder, whose path is too long for a socket.
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as home,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("SLURM_CONF", f"{home}/slurm.conf")
        try:
            subprocess.run([script, "start", home], check=True)
            yield "slurm"
        finally:
            subprocess.run([script, "stop", home])


def states():
    return [row.state for row in musicbench.status()]


def ended():
    return not {"queued", "running"} & {*states()}


def test_jobs_share_a_cache_and_status_tells_how_each_ended(executor, tmp_path, monkeypatch):
    monkeypatch.setenv("MUSICBENCH_CACHE", str(tmp_path / "cache"))
    releases.gtzan(tmp_path / "data")
    write(next(releases.maps(tmp_path / "data").glob("ENSTDkCl/MUS/*.mid")), "MThd")
    request = {"data": "data", "settings": TINY, "name": "a b", "executor": executor}
    request["sbatch"] = {"cpus-per-task": 1}
    first = musicbench.submit("tempo/gtzan", "transcription/maps", **request)
    assert len({row.job.id for row in first}) == 2
    again = musicbench.submit("tempo/gtzan", "transcription/maps", **request)
    assert [row.job for row in again] == [row.job for row in first]
    until(ended)
    assert states() == ["done", "failed"]
    shown = cli("status")
    assert shown.returncode == 1 and shown.stdout.count("cannot be read as MIDI") >= 2
    assert len(list(Path("results/.jobs").glob("*_log.out"))) == 3
    assert [row.state for row in musicbench.submit("tempo/gtzan", **request)] == ["done"]


def test_a_job_that_is_pre_empted_and_then_timed_out_resumes(executor, generated, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    write(Path("held.py"), HELD)
    request = {"data": generated, "model": "held.py:Held", "settings": TINY | {"epochs": 3}}
    [unbroken] = musicbench.run("genre/gtzan", name="unbroken", **request)
    hold = write(Path("hold"), "")
    [row] = musicbench.submit("genre/gtzan", name="a", executor=executor, time=5, **request)
    log, job = Path("results/.jobs", row.job.log), row.job.id

    def wait_for(text):
        until(lambda: log.exists() and text in log.read_text())

    wait_for("epoch 1/3")
    assert states() == ["running", "done"]
    with pytest.raises(InputError, match="running with other settings"):
        musicbench.submit("genre/gtzan", name="a", executor=executor, **request | {"quick": True})
    if executor == "slurm":
        urgent = "sbatch", "--partition=urgent", "--exclusive", "--wait", "--wrap=true"
        subprocess.run(urgent, check=True, timeout=120)
        assert states()[0] in ("queued", "running")
        wait_for("epoch 2/3")
        subprocess.run(["scancel", "--signal=USR2", job], check=True)  # as before a time limit
    else:
        os.kill(children_of(job)[0], signal.SIGUSR2)
    wait_for("Exiting gracefully")
    hold.unlink()
    until(ended)
    assert states() == ["done", "done"] and "resuming after epoch" in log.read_text()
    resumed = Path("results/a/genre/gtzan/predictions.csv")
    assert resumed.read_text() == (unbroken.folder / "predictions.csv").read_text()


@needs_slurm
def test_the_options_reach_slurm_and_a_cancelled_job_shows_as_failed(executor, generated):
    command = "run", "genre/gtzan", "--data", generated, "--slurm", "--json", *as_flags(TINY)
    options = "--partition=urgent", "--time=1-02", "--account=lab", "--sbatch=hold", "--seeds=2"
    rows = json.loads(cli(*command, *options).stdout)
    assert [(row["seed"], row["state"]) for row in rows] == [(0, "queued"), (1, "queued")]
    queue = ["squeue", "--noheader", "--format=%P %l %a", f"--jobs={rows[1]['job']['id']}"]
    assert subprocess.check_output(queue, text=True) == "urgent 1-02:00:00 lab\n"
    subprocess.run(["scancel", "--account=lab"], check=True)
    until(lambda: states() == ["failed", "failed"])
    assert "CANCELLED" in musicbench.status()[0].message
    for option, message in {
        "--gpus=1": "SLURM refused",
        "--partition=gpu": "no gpu partition",
    }.items():
        refused = cli(*command, option)
        assert refused.returncode == 2 and message in refused.stderr


@pytest.mark.parametrize(
    ("time", "minutes"),
    [(90, 90), ("30:30", 31), ("4:00:00", 240), ("1-12", 2160), ("1-0:30", 1470)],
)
def test_times_are_read_as_sbatch_reads_them(time, minutes):
    assert slurm.in_minutes(time) == minutes


@pytest.mark.parametrize(
    "options", [{"time": "4h"}, {"account": "a\nrm x"}, {"sbatch": {"nodes": 2}}, {"time": 0}]
)
def test_what_sbatch_would_misread_is_refused(options):
    with pytest.raises(InputError, match=r"--time takes|sbatch"):
        musicbench.submit("genre/synth", executor="local", **options)
