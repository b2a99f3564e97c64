import shutil
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from musicbench.audio import cache
from musicbench.audio.cache import cache_audio
from tests.helpers import save, sine, write


def test_a_file_is_decoded_once_whatever_its_name(tmp_path, monkeypatch):
    path = save(tmp_path / "a.wav", sine(301, 1) / 2)
    first = cache_audio(path, 16_000)
    monkeypatch.setattr(cache, "decode", None)
    assert cache_audio(shutil.copy(path, tmp_path / "b.wav"), 16_000) == first


def test_new_content_or_settings_get_new_entries(tmp_path):
    path = save(tmp_path / "a.wav", np.full(16_000, 0.25))
    assert cache_audio(path, 16_000).read()[500] == 0.25
    save(path, np.full(16_000, 0.5))
    assert cache_audio(path, 16_000).read()[500] == 0.5
    assert cache_audio(path, 8000).samples == 8000


@pytest.mark.parametrize(
    "damage", [lambda x: x[:1000], lambda x: b"", lambda x: x[:999] + bytes(8) + x[1007:]]
)
def test_a_damaged_entry_is_rebuilt(tmp_path, damage):
    path = save(tmp_path / "a.wav", sine(302, 1) / 2)
    audio = cache_audio(path, 16_000)
    samples = audio.read()
    write(audio.entry, damage(audio.entry.read_bytes()))
    np.testing.assert_array_equal(cache_audio(path, 16_000).read(), samples)


def test_a_window_is_padded_and_costs_only_its_own_memory(tmp_path):
    audio = cache_audio(save(tmp_path / "a.wav", np.full(4_000_000, 0.5)), 16_000)
    tracemalloc.start()
    window = audio.read(3_999_998, 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert window.tolist() == [0.5, 0.5, 0, 0]
    assert peak < 1_000_000


def test_no_two_threads_parse_a_header_at_once(tmp_path, monkeypatch):
    song, inside, load = save(tmp_path / "a.wav", sine(440, 1)), [], np.load

    def slow_load(*given, **options):
        inside.append(None)
        time.sleep(0.01)
        crowd = len(inside)
        inside.pop()
        assert crowd == 1
        return load(*given, **options)

    monkeypatch.setattr(np, "load", slow_load)
    with ThreadPoolExecutor(4) as pool:
        assert {each.samples for each in pool.map(cache_audio, [song] * 8, [8000] * 8)} == {8000}
