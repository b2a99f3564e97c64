"""Targets and decoders: perfect rolls must give their notes back."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from torch import nn

from musicbench.audio.cache import cache_audio
from musicbench.datamodules.splits import Subset
from musicbench.datamodules.windows import RandomWindows
from musicbench.formats.midi import DRUMS, PEDAL, as_notes
from musicbench.models.onsets_and_frames import OnsetsAndFrames
from musicbench.runner.checkpoint import Card
from musicbench.scoring.scorer import Item, scorer_for
from musicbench.settings import Training
from musicbench.tasks.transcription import Transcription
from tests.helpers import save, sine

BAND = ["piano", "guitar", "drums"]


def build(model="harmonic-cnn", labels=()):
    options = {"width": 2, "frames": 96} if model == "onsets-and-frames" else {}
    return Card(
        task="transcription", primary="", labels=labels, model=model, options=options
    ).build()


def round_trip(task, notes, threshold=0.5):
    late = notes.copy()
    late["onset"] += 100.01
    late["offset"] += 100.01
    decoded = task.decode(task.target(late, 100.01).numpy(), threshold)
    return np.sort(decoded, order=["program", "pitch", "onset"])


@pytest.mark.parametrize("seed", range(10))
def test_notes_come_back_between_frames(seed):
    random = np.random.default_rng(seed)
    edges = np.cumsum(random.uniform(0.11, 0.4, (3, 7)), axis=1)
    rests = 0.04 * (seed % 2)  # or each key is struck again at once
    notes = as_notes(
        (onset, offset - rests, pitch, random.integers(1, 128))
        for pitch, times in zip((21, 60, 108), edges, strict=True)
        for onset, offset in pairwise(times)
    )
    np.testing.assert_allclose(round_trip(build(), notes).tolist(), notes.tolist(), atol=1e-4)


def test_the_pedal_holds_the_notes_under_it_but_not_one_that_its_change_cut():
    presses = [(0.3, 1, 64, 127, PEDAL), (1.1, 2.5, 64, 127, PEDAL)]
    heard = as_notes([(0.2, 1.12, 60, 80), (1.2, 1.8, 62, 80), *presses])
    played = as_notes([(0.2, 1.1, 60, 80), (1.2, 2.5, 62, 80), *presses])
    np.testing.assert_allclose(round_trip(build(), heard).tolist(), played.tolist(), atol=0.003)


def test_a_band_comes_back_by_instrument_even_in_unison():
    notes = as_notes(
        [(0.5, 1, 60, 80, 0), (0.5, 1, 60, 80, 24), (1, 2, 40, 50, 24), (1, 1.032, 40, 80, DRUMS)]
    )
    other_guitar = notes.copy()
    other_guitar["program"][2] = 27
    expected = np.sort(notes, order=["program", "pitch"]).tolist()
    np.testing.assert_allclose(
        round_trip(build(labels=BAND), other_guitar).tolist(), expected, atol=1e-4
    )


def test_a_reference_without_a_pedal_does_not_teach_that_there_is_none():
    task = build()
    for rows, taught in (([], False), ([(50, 51, 64, 127, PEDAL)], True)):
        target = task.target(as_notes([(0, 1, 60, 80), *rows]), 0)[None]
        logits = torch.zeros_like(target, requires_grad=True)
        task.loss(logits, target).backward()
        assert bool(logits.grad[..., -3:].any()) == taught


STRUCK_TWICE = as_notes([(0.1, 0.5, 60, 100), (0.5, 0.9, 60, 50), (1, 1.01, 70, 90)])


@pytest.mark.parametrize(
    ("model", "expected"),
    [  # by hand: times go to the nearest frame, and only an onset roll tells a key struck again
        ("velocity-lstm", [(0.128, 0.896, 60, 100), (1.024, 1.088, 70, 90)]),
        ("binary-lstm", [(0.128, 0.896, 60, 80), (1.024, 1.088, 70, 80)]),
        (
            "onsets-and-frames",
            [(0.096, 0.512, 60, 100), (0.512, 0.896, 60, 50), (0.992, 1.024, 70, 90)],
        ),
    ],
)
def test_the_earlier_systems_round_to_whole_frames(model, expected):
    found = round_trip(build(model), STRUCK_TWICE, threshold=0.2)
    np.testing.assert_allclose(found.tolist(), as_notes(expected).tolist())


def test_onsets_and_frames_can_fit_one_phrase():
    card = {"model": "onsets-and-frames", "options": {"width": 4, "frames": 32}}
    task, notes = Card(task="transcription", primary="", **card).build(), STRUCK_TWICE[:2]
    audio = torch.zeros(1, task.window)
    for onset, *_, velocity, _ in notes.tolist():
        tone = velocity / 127 * sine(262, 0.4) * np.linspace(1, 0.1, 6400)
        audio[0, round(16_000 * onset) :][:6400] = torch.tensor(tone)
    target, optimizer = task.target(notes, 0)[None], torch.optim.Adam(task.parameters(), 0.01)
    for _ in range(200):
        optimizer.zero_grad()
        task.loss(task.hear(audio), target).backward()
        optimizer.step()
    found = task.decode(task.activate(task.eval().hear(audio).detach())[0].numpy(), 0.2)
    assert task.scorer.outcome(notes, found)["note_offset_f1"] == 1


def test_the_earlier_systems_have_their_published_sizes():
    parameters = sum(weight.numel() for weight in OnsetsAndFrames(352).parameters())
    assert round(parameters / 1e6, 2) == 26.49
    task = build("velocity-lstm")
    assert task.model(torch.zeros(1, task.window)).shape == (1, 156, 88)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "kind",
    [{}, {"labels": BAND}, {"model": "velocity-lstm"}, {"model": "onsets-and-frames"}],
    ids=str,
)
def test_any_roll_decodes_to_notes_that_midi_can_hold(kind, seed, tmp_path):
    task = build(**kind)
    notes = task.decode(np.random.default_rng(seed).random((40, task.width)) ** 3, 0.2)
    task.scorer.form.write({"a": notes}, tmp_path)
    stored = task.scorer.form.read(tmp_path / "a.mid")
    assert task.scorer.outcome(notes, stored)["note_offset_f1"] == 1


def test_a_slowed_window_sounds_the_pitch_and_onset_of_its_target(tmp_path):
    task, audio = build(), np.concatenate([np.zeros(32_000), sine(440, 2) / 2])
    cached = {"a": cache_audio(save(tmp_path / "a.wav", audio), 16_000)}
    item, pitches = Item("a", "a", as_notes([(2, 4, 69, 80)])), set()
    windows = RandomWindows(Subset([item], {}, {}, False, cached), task, seed=0)
    batch = task.on_after_batch_transfer(windows[range(40)])
    for samples, target in zip(*(each.numpy() for each in batch), strict=True):
        [note] = task.decode(target, 0.5)
        hertz = abs(np.fft.rfft(samples)).argmax() * 16_000 / task.window
        assert len(samples) == task.window
        assert 69 + 12 * np.log2(hertz / 440) == pytest.approx(note["pitch"], abs=0.2)
        assert (abs(samples) > 0.1).argmax() / 16_000 == pytest.approx(note["onset"], abs=0.001)
        pitches.add(note["pitch"])
    assert pitches == {67, 68, 69, 70, 71}


class HearsOneKey(nn.Module):
    """A sample of 1 strikes the key, and samples of 0.1 hold it."""

    sample_rate, hop, window = 16_000, 512, 50_000  # the hop does not divide the window

    def forward(self, audio):
        loud = nn.functional.max_pool1d(nn.functional.pad(audio, (256, 512))[:, None], 512)
        frames = loud[:, 0, : self.window // self.hop + 1]
        logits = torch.full((*frames.shape, 4 * 88 + 3), -10.0)
        logits[..., 39], logits[..., 88 + 39] = 100 * (frames - 0.5), 100 * (frames - 0.05)
        return logits


def test_no_note_drifts_or_is_cut_or_doubled_at_a_windows_edge():
    onsets, audio = np.arange(1, 595, 3.7), torch.zeros(600 * 16_000)
    for start in (16_000 * onsets).astype(int):  # each note is longer than a window
        audio[start : start + 56_000], audio[start] = 0.1, 1
    notes = Transcription(HearsOneKey(), scorer_for("transcription"), Training(), "note_f1")(audio)
    assert notes["onset"] == pytest.approx(onsets, abs=0.0161)
    assert notes["offset"] == pytest.approx(onsets + 3.5, abs=0.05)
