from functools import partial

import numpy as np
import pytest
import torch

from musicbench.tasks.augment import slow, slow_by_fft
from musicbench.tasks.key import Key
from tests.helpers import sine

both_ways = pytest.mark.parametrize("slow", [slow_by_fft, partial(slow, rate=16_000)])


@both_ways
@pytest.mark.parametrize("length", [4000, 48_000])
def test_slowing_lowers_a_tone_and_delays_a_click_by_its_factor(slow, length):
    factors = torch.tensor(sorted({*Key.slowdowns}))
    heard = int(length / factors.min()) + 1
    tone = torch.tensor(sine(200, heard / 16_000)).float().expand(len(factors), -1)
    slowed = slow(tone, factors, length)
    expected = np.array([sine(200 / factor, 0.01) for factor in factors.tolist()])
    np.testing.assert_allclose(slowed[:, 40:160], expected[:, 40:], atol=0.03)
    click = torch.zeros(len(factors), heard)
    click[:, (at := int(0.75 * length))] = 1
    assert (
        slow(click, factors, length).argmax(dim=1) - at * factors
    ).abs().max() <= 1 + 3e-4 * length


@both_ways
def test_what_speeding_up_lifts_past_the_band_is_dropped(slow):
    high = torch.tensor(sine(7500, 2) * np.hanning(32_000)).float()[None]
    assert slow(high, torch.tensor([0.8]), 25_000).abs().max() < 1e-3
