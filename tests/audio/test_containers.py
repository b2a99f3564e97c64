import shutil

import numpy as np
import pytest
import soundfile

from musicbench.audio import decode as decoding
from musicbench.audio.clicks import mix_clicks
from musicbench.audio.decode import decode, stated_seconds
from musicbench.audio.degrade import Degradation
from musicbench.datamodules.locate import datasets_to_test, open_dataset
from musicbench.datamodules.own import named_benchmark
from musicbench.datamodules.splits import select
from musicbench.errors import BadFile
from tests.helpers import encode, save, sine, write

RATE = 48_000
KINDS = {
    "aac.m4a": ("aac", {"movflags": "faststart"}),
    "no edit list.m4a": ("aac", {"use_editlist": "0"}),
    "fragments.mp4": ("aac", {"movflags": "frag_keyframe+empty_moov"}),
    "alac.m4a": ("alac", {}),
    "bare.aac": ("aac", {}),
    "opus.webm": ("libopus", {}),
    "três [live].wma": ("wmav2", {}),
}


def tone_then_click(channels=(0.9, 0.7)):
    """Two seconds: a tone in the first half second, and a click at 1 s."""
    mono = np.pad(sine(441, 0.5, RATE) / 2, (0, 3 * RATE // 2))
    mono[RATE : RATE + 8] = 1
    return np.outer(mono, channels)


def click_seconds(samples, rate):
    late = abs(samples[rate * 3 // 4 :])
    return 0.75 + np.argmax(late > late.max() / 2) / rate


@pytest.fixture(scope="module", params=KINDS)
def song(request, tmp_path_factory):
    codec, muxing = KINDS[request.param]
    path = tmp_path_factory.mktemp("song") / request.param
    return encode(path, tone_then_click(), RATE, codec, **muxing)


def test_level_timing_and_length_are_those_of_the_wav(song, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_SAMPLES", 10_000)
    mono = decode(song, 16_000)
    assert mono[2000:6000].std() == pytest.approx(0.4 / np.sqrt(2), abs=0.005)
    assert click_seconds(mono, 16_000) == pytest.approx(1, abs=2e-4)
    assert len(mono) == 32_000 or song.suffix in (".aac", ".wma")  # which state no padding
    assert (len(mono) / 16_000, stated_seconds(song)) == pytest.approx((2, 2), abs=0.05)


def test_it_can_be_degraded_and_given_clicks(song, tmp_path):
    worse = Degradation.parse("noise=40").of(song, "a", 16_000)
    assert click_seconds(worse, 16_000) == pytest.approx(1, abs=2e-4)
    mix_clicks(song, np.array([1.5]), np.array([False]), tmp_path / "mix.wav")
    mix, rate = soundfile.read(tmp_path / "mix.wav")
    assert (rate, mix.shape[1]) == (RATE, 2)
    assert abs(mix[RATE * 5 // 4 :, 0]).argmax() / RATE == pytest.approx(0.25, abs=1e-3)


def test_a_cut_or_overlong_file_is_refused(song, tmp_path, monkeypatch):
    cut = write(tmp_path / song.name, song.read_bytes()[: song.stat().st_size // 2])
    with pytest.raises(BadFile, match=r"is damaged|is cut short"):
        decode(cut, 16_000)
    monkeypatch.setattr(decoding, "LONGEST_HOURS", 1 / 3600)
    with pytest.raises(BadFile, match="longer than the limit"):
        decode(song, 16_000)


@pytest.mark.parametrize("channels", [1, 6, 8])
def test_alac_gives_the_samples_of_the_wav_under_any_name(tmp_path, channels):
    samples = np.random.default_rng(0).integers(-9999, 9999, (5000, channels)) / 32_768
    alac = encode(tmp_path / "a.m4a", samples, 44_100, "alac").rename(tmp_path / "a.mp3")
    wav = save(tmp_path / "a.wav", samples, 44_100, subtype="FLOAT")
    np.testing.assert_allclose(decode(alac, 16_000), decode(wav, 16_000), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.aac\n#EXT-X-ENDLIST\n"),
        ("list.m4a", "ffconcat version 1.0\nfile other.aac\n"),
    ],
)
def test_a_playlist_does_not_lead_to_another_file(tmp_path, name, text):
    encode(tmp_path / "other.aac", tone_then_click(), RATE, "aac")
    with pytest.raises(BadFile, match="is not WAV"):
        decode(write(tmp_path / name, text), 16_000)
    assert stated_seconds(tmp_path / name) == 0


def test_datasets_and_own_benchmarks_find_it(song, tmp_path):
    (clips := tmp_path / "gtzan").mkdir()
    shutil.copy(song, clips / f"blues.00000{song.suffix.upper()}")
    assert len(open_dataset("gtzan", tmp_path).track("blues.00000").audio[0]) > 88_000
    write(tmp_path / "bpm.csv", f"file,bpm,split\nblues.00000{song.suffix},120,test\n")
    write(tmp_path / "mine.toml", 'task = "tempo"\naudio = "gtzan"\nannotations = "bpm.csv"')
    benchmark = named_benchmark("mine.toml")
    [entry] = select(benchmark, datasets_to_test(benchmark, None)[0])["test"]
    assert entry.id == "blues.00000" and entry.files["audio"].is_file()
