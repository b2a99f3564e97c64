"""Stretching, the beat task and its decoder, against pulses whose beats are known."""

import numpy as np
import pytest
import torch
from torch import nn

from musicbench.audio.cache import cache_audio
from musicbench.datamodules.splits import Subset
from musicbench.datamodules.windows import RandomWindows
from musicbench.models.frontends import Stft
from musicbench.runner.checkpoint import Card
from musicbench.scoring.scorer import Item, scorer_for
from musicbench.settings import Training
from musicbench.tasks.beat import Beat
from musicbench.tasks.beat_decoder import track_beats
from tests.helpers import save


def impulses(times, seconds, rate=16_000):
    audio = np.zeros(round(seconds * rate), dtype=np.float32)
    audio[np.round(np.array(times) * rate).astype(int)] = 0.9
    return audio


def in_bars(times, length=4, first=0):
    return np.column_stack([times, (first + np.arange(len(times))) % length + 1])


def windows_of(task, reference, times, folder):
    path = save(folder / "a.wav", impulses(times, 40, task.sample_rate), task.sample_rate)
    audio = {"a": cache_audio(path, task.sample_rate)}
    return RandomWindows(Subset([Item("a", "a", reference)], {}, {}, False, audio), task, seed=0)


def test_scale_and_crop_divides_the_tempo_by_the_stretch_that_the_model_hears(tmp_path):
    task = Card(task="tempo", primary="", model="tempo-cnn").build()
    windows, factors = windows_of(task, 120.0, np.arange(0, 39.9, 0.5), tmp_path), set()
    for audio, target, stretch in zip(*windows[range(80)], strict=True):
        loudness = task.model.mel(audio[None], stretch[None])[0].sum(dim=0).numpy()
        spectrum = abs(np.fft.rfft(loudness - loudness.mean(), 20_000))
        bpm = np.fft.rfftfreq(20_000, 512 / 11_025 / 60)
        assert bpm[(spectrum * (bpm < 170)).argmax()] == pytest.approx(30 + target.argmax(), abs=1)
        factors.add(round(stretch.item(), 2))
    assert sorted(factors) == pytest.approx(np.linspace(0.8, 1.2, 11))


def test_stretched_beat_targets_fall_on_the_stretched_sound(tmp_path):
    task, times = Card(task="beat", primary="", model="tcn").build(), np.arange(0.2, 39.9, 0.61)
    windows = windows_of(task, in_bars(times), times, tmp_path)
    for audio, target, stretch in zip(*windows[range(10)], strict=True):
        power = Stft(1024, task.hop)(audio[None], stretch[None], task.frames)[0].sum(dim=1)
        beat, peaks = target[: 2 * task.frames : 2], power > 0.6 * power.max()
        assert peaks.sum() > 12 and beat[peaks].min() > 0.6
        assert 30 + int(target[2 * task.frames :].argmax()) == pytest.approx(
            60 / 0.61 / stretch.item(), abs=0.6
        )


def test_beats_without_places_teach_no_downbeats():
    task = Card(task="beat", primary="", model="tcn").build()
    target = task.target(np.column_stack([np.arange(0, 12, 0.5), np.zeros(24)]), 0)[None]
    logits = torch.zeros_like(target, requires_grad=True)
    task.loss(logits, target).backward()
    beat, downbeat = logits.grad[0, : 2 * task.frames].view(-1, 2).T
    assert beat.any() and not downbeat.any()


def pulse(beats, seconds):
    now = np.arange(round(50 * seconds))[:, None] / 50
    near = np.maximum(0, 1 - abs(now - beats[:, 0]) / 0.05)
    return 0.005 + 0.9 * np.column_stack([near.max(1), (near * (beats[:, 1] == 1)).max(1)])


def tracked(frames, bpm=None):
    tempi = np.ones((1, 256)) if bpm is None else np.eye(256)[[bpm - 30]]
    return track_beats(frames, tempi, np.array([len(frames) / 2]), 50)


@pytest.mark.parametrize("seed", range(12))
def test_the_decoder_follows_drifting_tempi_and_finds_the_bars(seed):
    random = np.random.default_rng(seed)
    intervals = 60 / random.uniform(45, 230) * np.exp(random.normal(0, 0.005, 40).cumsum())
    beats = in_bars(random.uniform(0, 3) + intervals.cumsum(), 3 + seed % 2, random.integers(4))
    found = tracked(pulse(beats, beats[-1, 0] + random.uniform(0.05, 3)))
    np.testing.assert_allclose(found, beats, atol=0.01)


def test_the_decoder_bridges_a_missed_beat_and_ignores_a_stray_one():
    beats = in_bars(np.arange(0.3, 20, 0.5))
    heard = np.vstack([np.delete(beats, 10, axis=0), [[12.05, 0]]])
    np.testing.assert_allclose(tracked(pulse(heard, 20)), beats, atol=0.021)


def test_the_tempo_head_settles_an_ambiguous_level():
    beats, between = (in_bars(np.arange(first, 20, 0.75)) for first in (0.2, 0.575))
    frames = np.maximum(pulse(beats, 20), 0.3 * pulse(between, 20))
    assert [len(tracked(frames, bpm)) for bpm in (80, 160)] == [27, 53]


class HearsImpulses(nn.Module):
    sample_rate, hop, window = 16_000, 320, 64_000

    def forward(self, audio):
        loud = nn.functional.max_pool1d(nn.functional.pad(audio, (160, 160))[:, None], 320)
        return torch.where(loud.mT > 0.5, 4.0, -4.0).expand(-1, -1, 2)


def test_no_beat_drifts_doubles_or_falls_in_a_gap_of_hiss_over_ten_minutes():
    times = np.concatenate([np.arange(1, 300, 0.52), np.arange(330, 599, 0.4)])
    task = Beat(HearsImpulses(), scorer_for("beat"), Training(), "beat_f1")
    found = task(torch.from_numpy(impulses(times, 600)) + 5e-4 * torch.rand(9_600_000))[:, 0]
    beside_gap = (abs(found - 300.2) < 0.25) | (abs(found - 329.7) < 0.25)
    np.testing.assert_allclose(found[~beside_gap], times, atol=0.011)
