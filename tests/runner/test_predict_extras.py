import csv
import tracemalloc

import numpy as np
import pytest
import soundfile

import musicbench
from musicbench.audio import decode as decoding
from musicbench.errors import InputError
from musicbench.formats.beats import BeatForm
from tests import releases
from tests.helpers import save, sine, write


def test_the_local_tempo_follows_a_change_and_has_none_in_silence(trained, tmp_path):
    parts = releases.clicks(87, 24, 16_000), np.zeros(24 * 16_000), releases.clicks(124, 24, 16_000)
    song = save(tmp_path / "$a^$.flac", 0.3 * np.concatenate(parts))
    weights = trained["tempo/extended-ballroom"].folder
    [row] = musicbench.predict(song, checkpoint=weights, out="out")
    assert row["extras"] == ["out/$a^$.timeline.csv", "out/$a^$.tempogram.png"]
    with (tmp_path / row["extras"][0]).open() as stream:
        local = {float(each["seconds"]): each["bpm"] for each in csv.DictReader(stream)}
    assert list(local) == pytest.approx(np.arange(0.75, 72, 1.5))
    assert [float(local[9.75]), float(local[63.75])] == pytest.approx([87, 124], rel=0.04)
    assert local[35.25] == ""
    write(tmp_path / "truth.csv", f"id,bpm\n$a^$,{row['bpm']}\n")
    assert musicbench.score("tempo", "out", reference="truth.csv").score.value == 1


def test_silence_has_no_tempo_and_no_beats_but_a_short_clip_has(trained, tmp_path):
    silence = save(tmp_path / "silence.wav", np.zeros(320_000))
    short = save(tmp_path / "short.wav", 0.3 * releases.clicks(110, 4, 16_000))
    for name in ("tempo/gtzan", "beat/gtzan"):
        rows = musicbench.predict(silence, short, checkpoint=trained[name].folder, out=name)
        assert rows[0]["bpm"] is None and rows[1]["bpm"] > 0
    assert (tmp_path / "beat/gtzan/silence.beats").read_text() == ""


def test_clicks_sound_at_the_stored_beats_over_the_users_own_channels(
    trained, tmp_path, monkeypatch
):
    monkeypatch.setattr(decoding, "BLOCK_SAMPLES", 1000)  # so that every click spans blocks
    music = releases.stereo(releases.clicks(110, 8, 48_000, 300))
    song = save(tmp_path / "song.wav", music, 48_000)
    [row] = musicbench.predict(song, checkpoint=trained["beat/gtzan"].folder, clicks=True)
    beats, (mix, rate) = BeatForm().read(tmp_path / row["output"]), soundfile.read(*row["extras"])
    assert (rate, mix.shape, row["beats"]) == (48_000, music.shape, len(beats))
    added = abs(mix - 0.6 * music)[:, 1] > 0.001
    edges = np.flatnonzero(added)
    onsets = edges[np.diff(edges, prepend=-rate) > rate / 100] / rate
    assert len(beats) > 5 and onsets == pytest.approx(beats[:, 0], abs=0.001)


def test_an_extra_of_another_task_is_refused_and_none_is_replaced(trained, tmp_path):
    song, tempo = save(tmp_path / "a.wav", sine(440, 1)), trained["tempo/gtzan"].folder
    with pytest.raises(InputError, match="--clicks is for beat"):
        musicbench.predict(song, checkpoint=tempo, clicks=True)
    write(tmp_path / "out/a.tempogram.png", "mine")
    with pytest.raises(InputError, match=r"a\.tempogram\.png"):
        musicbench.predict(song, checkpoint=tempo, out="out")
    assert "extras" not in musicbench.predict(song, checkpoint=tempo, out="out", timeline=False)[0]


def test_decoding_holds_the_samples_once(tmp_path):
    song = save(tmp_path / "long.wav", np.zeros(1200 * 16_000, dtype=np.int16))
    tracemalloc.start()
    samples = decoding.decode(song, 16_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * samples.nbytes
