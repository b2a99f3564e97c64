from itertools import pairwise

import numpy as np
import pytest
import torch
from torch import nn

from musicbench.datamodules.synth.dataset import Synth
from musicbench.formats.midi import as_notes
from musicbench.registry import MODELS
from musicbench.runner.checkpoint import Card
from musicbench.scoring.scorer import scorer_for
from musicbench.settings import Training
from musicbench.tasks import augment
from musicbench.tasks.transcription import Transcription
from tests.helpers import sine

PAIRS = [(task, model) for model, entry in MODELS.items() for task in entry.tasks]


def build(task, model):
    labels = list(Synth().scorer(task).labels)
    return Card(
        task=task,
        primary="",
        labels=labels,
        model=model,
        options={},
        training=Training(),
        quick=True,
    ).build()


def tensor(samples):
    return torch.tensor(samples, dtype=torch.float32)


@pytest.fixture(params=PAIRS, ids="-".join)
def task(request):
    return build(*request.param)


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16])
def test_silent_and_short_clips_give_finite_gradients(task, precision):
    audio = torch.zeros(3, task.window)
    audio[1, :160], audio[2] = tensor(sine(440, 0.01)), tensor(sine(440, task.window / 16_000))
    reference = getattr(Synth().track("synth-000"), task.scorer.annotation)
    targets = torch.stack([task.target(reference, 0.0)] * 3)
    with torch.autocast("cpu", torch.bfloat16, enabled=precision == torch.bfloat16):
        loss = task.loss(task.hear(task.augment(audio)).float(), targets)
    loss.backward()
    assert loss.isfinite()
    assert all(weight.grad.isfinite().all() for weight in task.parameters())


def test_any_length_gets_a_prediction_and_silence_an_empty_one(task):
    reference = getattr(Synth().track("synth-000"), task.scorer.annotation)
    task.eval()
    for seconds in (1 / 16_000, 0.01, 3, 25.3):
        outcome = task.scorer.outcome(reference, task(tensor(0.1 + sine(440, seconds) / 2)))
        assert np.isfinite(list(outcome.values())).all()
    answer = next(iter(task.scorer.form.describe(task(torch.zeros(48_000))).values()))
    assert not answer


def test_trailing_silence_has_no_vote():
    task, song = build("genre", "mel-cnn").eval(), tensor(sine(440, 6))
    short, long = (task(nn.functional.pad(song, (0, zeros))).scores for zeros in (48_000, 960_000))
    assert long == pytest.approx(short, abs=1e-6)


def test_inference_ignores_seed_batching_and_autocast(task, monkeypatch):
    audio = tensor(np.random.default_rng(0).normal(0, 0.1, 30 * 16_000))
    torch.manual_seed(1)
    starts = task.window_starts(len(audio))
    plain = task.eval().logits_at(audio, starts)
    torch.manual_seed(2)
    monkeypatch.setattr("musicbench.tasks.base.WINDOWS_AT_ONCE", {"cpu": 1})
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(task.logits_at(audio, starts), plain, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("samples", [1, 48_000, 48_001, 100_000, 480_000])
def test_clip_windows_hear_every_sample(samples):
    task = build("genre", "mel-cnn")
    starts = task.window_starts(samples)
    assert (starts[0], starts[-1] + task.window) == (0, max(samples, task.window))
    assert np.diff(starts).max(initial=0) <= task.window / 2


class MarksLoudFrames(nn.Module):
    sample_rate, hop, window = 16_000, 512, 50_000  # the hop does not divide the window

    def forward(self, audio):
        loud = nn.functional.max_pool1d(nn.functional.pad(audio, (256, 512))[:, None], 512)
        frames = loud[:, 0, : self.window // self.hop + 1, None]
        one_key = torch.arange(3 * 88) % 88 == 39
        return torch.where((frames > 0.5) & one_key, 10.0, -10.0)


def test_frame_times_do_not_drift_over_ten_minutes():
    audio = torch.zeros(600 * 16_000)
    audio[[16_000, 300 * 16_000, 599 * 16_000]] = 1
    task = Transcription(MarksLoudFrames(), scorer_for("transcription"), Training(), "note_f1")
    assert task(audio)["onset"] == pytest.approx([1, 300, 599], abs=0.016)


@pytest.mark.parametrize("seed", range(10))
def test_a_perfect_roll_decodes_to_its_notes(seed):
    task, random = build("transcription", "harmonic-cnn"), np.random.default_rng(seed)
    edges = np.cumsum(random.uniform(0.11, 0.4, (3, 7)), axis=1)  # each key is struck again at once
    notes = as_notes(
        (onset, offset, pitch, random.integers(1, 128))
        for pitch, times in zip((21, 60, 108), edges, strict=True)
        for onset, offset in pairwise(times)
    )
    late = notes.copy()
    late["onset"] += 100.01
    late["offset"] += 100.01
    decoded = np.sort(task.decode(task.target(late, 100.01).numpy(), 0.5), order=["pitch", "onset"])
    np.testing.assert_allclose(decoded["onset"], notes["onset"], atol=1e-4)
    np.testing.assert_allclose(decoded["offset"], notes["offset"], atol=0.0161)
    assert decoded[["pitch", "velocity"]].tolist() == notes[["pitch", "velocity"]].tolist()


@pytest.mark.parametrize("seed", range(5))
def test_any_roll_decodes_to_notes_that_midi_can_hold(seed, tmp_path):
    task = build("transcription", "harmonic-cnn")
    notes = task.decode(np.random.default_rng(seed).random((40, 3 * 88)) ** 3, 0.2)
    task.scorer.form.write({"a": notes}, tmp_path)
    assert (
        task.scorer.outcome(notes, task.scorer.form.read(tmp_path / "a.mid"))["note_offset_f1"] == 1
    )


def test_augmentation_moves_no_onset():
    torch.manual_seed(0)
    clicks = torch.zeros(8, 16_000)
    clicks[:, 5000] = 1
    changed = augment.add_noise(
        augment.equalise(augment.reverberate(clicks, 16_000, 1), 6), (20, 40)
    )
    assert changed.abs().argmax(dim=1).tolist() == [5000] * 8
    assert not torch.allclose(changed[0], changed[1], atol=1e-3)
