import numpy as np
import pytest
import soundfile
import soxr

from musicbench.audio import decode as decoding
from musicbench.audio.decode import decode
from musicbench.errors import BadFile
from tests.helpers import save, sine, write


def test_resampling_in_blocks_equals_resampling_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_SAMPLES", 1000)
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 44_100).astype(np.float32)
    decoded = decode(save(tmp_path / "a.wav", noise, 44_100, subtype="FLOAT"), 16_000)
    np.testing.assert_allclose(decoded, soxr.resample(noise, 44_100, 16_000), atol=1e-5)


def test_an_mp3_is_not_garbled_between_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_SAMPLES", 10_000)
    path = save(tmp_path / "a.mp3", sine(440, 3, 44_100) * sine(3, 3, 44_100) / 2, 44_100)
    np.testing.assert_allclose(decode(path, 44_100), soundfile.read(path)[0], atol=1e-5)


@pytest.mark.parametrize(
    "suffix", [".wav", ".rf64", ".w64", ".au", ".aiff", ".flac", ".mp3", ".ogg"]
)
def test_a_truncated_file_is_refused(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", np.random.default_rng(0).uniform(-0.5, 0.5, 80_000))
    assert len(decode(path, 16_000)) == 80_000
    write(path, path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(BadFile, match=path.name):
        decode(path, 16_000)


def test_a_wav_written_to_a_pipe_is_not_taken_for_truncated(tmp_path):
    path = save(tmp_path / "a.wav", sine(440, 1))
    content = path.read_bytes()
    write(path, content[:40] + b"\xff\xff\xff\xff" + content[44:])
    assert len(decode(path, 16_000)) == 16_000


def test_bad_files_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "LONGEST_HOURS", 1 / 3600)
    problems = {
        write(tmp_path / "jazz.00054.wav", b"\x01" * 4096): "damaged",
        save(tmp_path / "empty.wav", np.zeros(0)): "no samples",
        save(tmp_path / "nan.wav", np.full(100, np.nan), subtype="FLOAT"): "NaN",
        save(tmp_path / "long.wav", sine(440, 2)): "longer than the limit",
        tmp_path / "absent.wav": "no such file",
    }
    for path, problem in problems.items():
        with pytest.raises(BadFile, match=f"{path.name}: .*{problem}"):
            decode(path, 16_000)


def test_an_mp3_that_misstates_its_length_is_read_to_its_end(tmp_path):
    """Its loud first frame makes libsndfile guess too short a length for the quiet rest."""
    music = sine(440, 4, 44_100) / 4
    music[:9000] = np.random.default_rng(0).uniform(-0.5, 0.5, 9000)
    tagged = save(tmp_path / "a.mp3", music, 44_100, bitrate_mode="VARIABLE").read_bytes()
    untagged = write(tmp_path / "b.mp3", tagged[tagged.index(tagged[:2], 200) :])
    assert soundfile.info(untagged).duration < 3
    assert len(decode(untagged, 8000)) / 8000 == pytest.approx(4, abs=0.1)
    joined = write(tmp_path / "c.mp3", tagged + b"TAG".ljust(128) + tagged)
    assert len(decode(joined, 8000)) / 8000 == pytest.approx(8, abs=0.15)


def test_a_flac_written_to_a_pipe_is_not_taken_for_endless(tmp_path):
    path = save(tmp_path / "a.flac", sine(440, 1) / 2)
    whole, content = decode(path, 16_000), path.read_bytes()
    write(path, content[:22] + bytes(4) + content[26:])
    np.testing.assert_array_equal(decode(path, 16_000), whole)
    assert decoding.stated_seconds(path) == 1


def test_joined_ogg_files_are_refused_and_not_heard_by_half(tmp_path):
    parts = [save(tmp_path / f"{hertz}.ogg", sine(hertz, 1) / 2) for hertz in (300, 400)]
    joined = write(tmp_path / "joined.ogg", b"".join(part.read_bytes() for part in parts))
    with pytest.raises(BadFile, match="several Ogg streams"):
        decode(joined, 16_000)
