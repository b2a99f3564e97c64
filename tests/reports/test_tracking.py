import json
import select
import socket
import sys

import pytest

import musicbench
from tests.helpers import TINY, as_flags, cli
from tests.reports.wandb_files import history, records, values


def test_offline_runs_hold_config_curves_metrics_tables_and_figures(generated, tmp_path):
    targets = "instruments", "tempo/gtzan", "transcription/maps"
    options = "--data", generated, "--name=trial", "--json", *as_flags(TINY | {"epochs": 2})
    done = cli("run", *targets, *options, env={"WANDB_MODE": None, "WANDB_RUN_ID": "same"})
    assert "W&B could not" not in done.stderr
    results = {record["benchmark"]: record for record in json.loads(done.stdout)}
    folders = list(tmp_path.glob("results/wandb/offline-run-*"))
    assert len({folder.name.split("-")[-1] for folder in folders}) == len(results) == 3
    for folder in folders:
        stored = list(records(folder))
        run = next(record.run for record in stored if record.HasField("run"))
        config = values(run.config.update)
        result = results[config["benchmark"]]
        assert (run.run_group, config["epochs"], config["model"]) == ("trial", 2, result["model"])
        *epochs, last = history(stored)
        assert [row["epoch"] for row in epochs] == [1, 2]
        assert {"train/loss", "validation/loss", f"validation/{result['primary']}"} < set(epochs[0])
        assert all(last[f"test/{name}"] == m["value"] for name, m in result["metrics"].items())
        outcomes = json.loads((folder / "files" / last["tables/outcomes.path"]).read_text())
        assert len(outcomes["data"]) == result["items"]
        assert (folder / "files" / last["figures/training.path"]).stat().st_size > 1000
        assert any(record.HasField("exit") and not record.exit.exit_code for record in stored)


@pytest.fixture
def silent_server():
    """Accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=64) as listener:
        yield listener


@pytest.mark.parametrize(
    ("key", "project", "warning", "contacted"),
    [
        ("k" * 40, None, "", False),
        (None, "mine", "not logged in", False),
        ("k" * 40, "mine", "could not connect", True),
    ],
    ids=["no project", "no login", "no answer"],
)
def test_a_run_that_cannot_be_online_is_kept_offline(
    generated, tmp_path, silent_server, key, project, warning, contacted
):
    env = {"WANDB_MODE": None, "WANDB_API_KEY": key, "WANDB_PROJECT": project}
    env["WANDB_BASE_URL"] = f"http://127.0.0.1:{silent_server.getsockname()[1]}"
    done = cli("run", "genre/gtzan", "--data", generated, *as_flags(TINY), env=env, timeout=240)
    assert done.returncode == 0 and warning in done.stderr
    assert len(list(tmp_path.glob("results/wandb/offline-run-*"))) == 1
    assert bool(select.select([silent_server], [], [], 0)[0]) == contacted


def test_a_broken_client_costs_no_result(generated, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "wandb", None)
    monkeypatch.setenv("WANDB_MODE", "offline")
    [result] = musicbench.run("genre/gtzan", data=generated, settings=TINY)
    assert result.items == 9
    assert "W&B could not start" in capsys.readouterr().err
