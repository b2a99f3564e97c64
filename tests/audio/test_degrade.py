import numpy as np
import pytest
import soundfile
from scipy import signal

from musicbench.audio.degrade import Degradation, degradations
from musicbench.errors import InputError
from tests.helpers import save, sine

RATE = 22_050


@pytest.fixture
def music(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.05, 4 * RATE)
    samples = signal.lfilter([1], [1, -0.8], noise) * (0.2 + sine(3, 4, RATE) ** 2)
    return save(tmp_path / "a.wav", samples, RATE, subtype="FLOAT"), samples


def degraded(text, path, item="a"):
    return Degradation.parse(text).of(path, item, RATE)


@pytest.mark.parametrize("text", [str(each) for each in degradations(["all", "mp3=8,40,56,320"])])
def test_length_and_timing_stay_and_the_sound_does_not(music, text):
    path, clean = music
    worse = degraded(text, path)
    assert len(worse) == len(clean) and not np.allclose(worse, clean, atol=1e-6)
    assert abs(signal.correlate(worse, clean).argmax() - (len(clean) - 1)) <= 2


@pytest.mark.parametrize(
    "text", map(str, degradations(["mp3=16", "opus=6", "all"])[:2] + degradations(["all"])[8::4])
)
@pytest.mark.parametrize("samples", [np.zeros(3000), np.full(5, 0.1)], ids=["silent", "tiny"])
def test_silent_and_tiny_files_survive(tmp_path, text, samples):
    worse = degraded(text, save(tmp_path / "a.wav", samples, RATE))
    assert len(worse) == len(samples) and np.isfinite(worse).all()
    assert samples.any() or abs(worse).max() < 1e-4


@pytest.mark.parametrize("text", ["mp3=16", "mp3=32", "mp3=128", "opus=12", "opus=64"])
def test_codecs_run_at_the_bit_rate_asked_for(music, text, monkeypatch):
    sizes, read = [], soundfile.read
    monkeypatch.setattr(
        soundfile, "read", lambda f, **k: sizes.append(len(f.getvalue())) or read(f, **k)
    )
    degraded(text, music[0])
    assert 8 * sizes[0] / 4000 == pytest.approx(Degradation.parse(text).level, rel=0.2)


def test_noise_has_its_snr_and_follows_the_item(music):
    path, clean = music
    noise = degraded("noise=10", path) - clean
    assert 10 * np.log10(clean.var() / noise.var()) == pytest.approx(10, abs=0.1)
    assert (degraded("noise=10", path) - clean).tolist() == noise.tolist()
    assert abs(np.corrcoef(degraded("noise=10", path, "b") - clean, noise)[0, 1]) < 0.05


def test_the_other_levels_mean_what_they_say(music, tmp_path):
    clipped = abs(degraded("clipping=30", music[0]))
    assert np.mean(clipped > 0.9999 * clipped.max()) == pytest.approx(0.3, abs=0.01)
    tones = save(tmp_path / "tones.wav", 0.4 * (sine(500, 1, RATE) + sine(2000, 1, RATE)), RATE)
    spectrum = abs(np.fft.rfft(degraded("lowpass=1000", tones))) / (0.2 * RATE)
    assert spectrum[500] == pytest.approx(1, abs=0.01) and spectrum[2000] < 1e-3
    tail = degraded("reverb=1", save(tmp_path / "click.wav", np.eye(1, RATE)[0] / 2, RATE))
    early, late = (tail[start : start + 2000].std() for start in (100, 100 + RATE // 2))
    assert 20 * np.log10(early / late) == pytest.approx(30, abs=1)


def test_requests_as_people_type_them():
    found = degradations(["MP3 = 64, 32", "noise:-5", "mp3=64.0"])
    assert list(map(str, found)) == ["mp3=64", "mp3=32", "noise=-5"]
    for bad in ("noise=nan", "noise=", "opus=5", "lowpass=loud", ""):
        with pytest.raises(InputError):
            degradations([bad])
