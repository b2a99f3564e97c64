import sys

import pytest
import torch
from sklearn import metrics as sklearn
from torch.utils.data import DistributedSampler

from musicbench.formats.midi import as_notes
from musicbench.metrics import GenreMetrics, InstrumentMetrics, TempoMetrics, TranscriptionMetrics


@pytest.mark.parametrize("batch_size", [1, 4, 30])
def test_label_metrics_equal_scikit_learn_at_any_batch_size(batch_size):
    torch.manual_seed(0)
    scores, true, index = torch.rand(30, 3), torch.rand(30, 3) < 0.4, torch.randint(3, (30,))
    instruments, genre = InstrumentMetrics("abc"), GenreMetrics("abc")
    for batch in torch.arange(30).split(batch_size):
        instruments.update(scores[batch], true[batch])
        genre(scores[batch].logit(), index[batch])
    found = instruments.compute()
    assert found["f1_micro"] == pytest.approx(sklearn.f1_score(true, scores > 0.5, average="micro"))
    assert found["lrap"] == pytest.approx(
        sklearn.label_ranking_average_precision_score(true, scores)
    )
    assert genre.compute()["accuracy"] == pytest.approx(
        sklearn.accuracy_score(index, scores.argmax(1))
    )


def test_transcription_is_a_mean_over_pieces_and_resets():
    piece = as_notes([(0, 1, 60, 80), (1, 2, 62, 90)])
    metric = TranscriptionMetrics()
    metric.update([piece, piece[:1]], [piece, piece])
    assert metric.compute()["note_f1"] == pytest.approx((1 + 2 / 3) / 2)
    metric.reset()
    metric.update([piece], [piece])
    assert metric.compute()["note_f1"] == 1


def score_five_clips(rank, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    ids = torch.tensor(list(DistributedSampler(range(5), shuffle=False)))  # clip 0 is dealt twice
    metric = TempoMetrics()
    metric.update(torch.where(ids == 0, 120.0, 70.0), torch.full((3,), 120.0), ids)
    (folder / f"rank{rank}").write_text(str(metric.compute()["accuracy1"].item()))
    torch.distributed.destroy_process_group()


def test_an_item_dealt_to_two_processes_counts_once(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    torch.multiprocessing.spawn(score_five_clips, (tmp_path,), nprocs=2)
    assert [(tmp_path / f"rank{rank}").read_text() for rank in (0, 1)] == ["0.2", "0.2"]
