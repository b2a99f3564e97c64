"""Results and checkpoints of every released format must open whole. Never remake these samples."""

import json
from pathlib import Path

import pytest
import torch

import musicbench
from musicbench.datamodules.synth.dataset import piece
from musicbench.datamodules.synth.render import SAMPLE_RATE, render
from musicbench.formats.tables import read_table
from musicbench.results import record
from musicbench.runner import checkpoint
from tests.helpers import ROOT, save

STORED = ROOT / "tests/stored"


@pytest.fixture(params=range(1, max(record.FORMAT, checkpoint.FORMAT) + 1))
def folder(request):
    return STORED / f"format-{request.param}/sample/genre/synth"


def as_far_as(stored, loaded):
    """What was loaded, without the keys that later releases added."""
    if not isinstance(stored, dict):
        return loaded
    return {key: as_far_as(value, loaded[key]) for key, value in stored.items()}


def test_the_record_and_the_card_load_with_every_field(folder):
    stored = json.loads((folder / "result.json").read_bytes())
    assert as_far_as(stored, record.Result.load(folder).model_dump(mode="json")) == stored
    stored = torch.load(folder / "model.ckpt", weights_only=True)["musicbench"]
    card, _ = checkpoint.read_checkpoint(folder / "model.ckpt")
    assert as_far_as(stored, card.model_dump(mode="json")) == stored


def test_compare_check_and_leaderboard_take_the_result(folder):
    metrics = record.Result.load(folder).metrics
    [comparison] = musicbench.compare(folder, folder)
    found = {name: each.b for name, each in comparison.metrics.items()}
    assert found == pytest.approx({name: each.value for name, each in metrics.items()})
    assert musicbench.check(folder, baseline=folder)
    [board] = musicbench.leaderboard(folder, html="board.html").boards
    assert [(row.system, row.rank, row.metrics) for row in board.rows] == [("sample", 1, metrics)]


def test_the_checkpoint_gives_the_stored_predictions(folder):
    for row in read_table(folder / "predictions.csv", ["id"])[::40]:
        name, label = row.pop("id"), row.pop("label")
        audio = render(piece(int(name.removeprefix("synth-"))))
        file = save(Path(f"{name}.wav"), audio, SAMPLE_RATE, subtype="PCM_16")
        [answer] = musicbench.predict(file, checkpoint=folder)
        assert answer["label"] == label
        assert answer["scores"] == pytest.approx({n: float(x) for n, x in row.items()}, abs=1e-4)
