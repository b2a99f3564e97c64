import numpy as np
import pytest
import torch
from torch import nn

from musicbench.tasks import augment
from tests.helpers import sine
from tests.tasks.untrained import PAIRS, build, seconds_for, tensor


@pytest.fixture(params=PAIRS, ids="-".join)
def task(request):
    return build(*request.param)


def test_sound_that_the_papers_windows_miss_still_gets_a_tempo():
    late = torch.cat([torch.zeros(12 * 11_025), tensor(sine(440, 3))])
    assert build("tempo", "tempo-cnn").eval()(late) > 0


def test_trailing_silence_has_no_vote():
    task, song = build("genre", "mel-cnn").eval(), tensor(sine(440, 6))
    short, long = (task(nn.functional.pad(song, (0, zeros))).scores for zeros in (48_000, 960_000))
    assert long == pytest.approx(short, abs=1e-6)


def test_inference_ignores_seed_batching_and_autocast(task):
    audio = tensor(np.random.default_rng(0).normal(0, 0.1, int(seconds_for(task, 30) * 16_000)))
    torch.manual_seed(1)
    starts = task.window_starts(len(audio))
    plain = task.eval().logits_at(audio, starts)
    torch.manual_seed(2)
    task.cpu_windows = 1
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(task.logits_at(audio, starts), plain, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("samples", [1, 48_000, 48_001, 100_000, 480_000])
def test_clip_windows_hear_every_sample(samples):
    task = build("genre", "mel-cnn")
    starts = task.window_starts(samples)
    assert (starts[0], starts[-1] + task.window) == (0, max(samples, task.window))
    assert np.diff(starts).max(initial=0) <= task.window / 2


def test_augmentation_moves_no_onset():
    torch.manual_seed(0)
    clicks = torch.zeros(8, 16_000)
    clicks[:, 5000] = 1
    changed = augment.add_noise(
        augment.equalise(augment.reverberate(clicks, 16_000, 1), 6), (20, 40)
    )
    assert changed.abs().argmax(dim=1).tolist() == [5000] * 8
    assert not torch.allclose(changed[0], changed[1], atol=1e-3)
