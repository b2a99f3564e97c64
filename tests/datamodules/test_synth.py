from dataclasses import replace

import mir_eval
import numpy as np
import pytest

from musicbench.datamodules.synth.compose import Note, compose
from musicbench.datamodules.synth.dataset import Synth, piece
from musicbench.datamodules.synth.render import render
from musicbench.datamodules.synth.sounds import SAMPLE_RATE, TIMBRES
from musicbench.files import digest
from musicbench.formats.midi import pitched


@pytest.fixture(scope="module")
def tracks():
    return list(Synth().load_tracks().values())


def test_the_music_is_that_of_version_1():
    """Cached audio and stored results depend on it: with any change, raise the versions."""
    assert (
        digest([(piece(n).notes, piece(n).drums, piece(n).beats) for n in range(640)])
        == "e0e7b15ac981d7e695ad6eabd8dbd01c"
    )
    assert render(compose(7, "waltz", False)).std() == pytest.approx(0.1186909, abs=1e-6)


def test_no_piece_appears_twice(tracks):
    assert len({tuple(track.notes["pitch"]) for track in tracks}) == 640


def test_every_label_occurs_in_every_split(tracks):
    for split in ("train", "validation", "test"):
        for annotation, labels in Synth.labels.items():
            found = [getattr(track, annotation) for track in tracks if track.split == split]
            assert set(np.hstack(found)) == set(labels)


def test_labels_agree_with_each_other(tracks):
    for track in tracks:
        times, places = track.beats.T
        np.testing.assert_allclose(np.diff(times), 60 / track.tempo, atol=2e-4)
        assert places.max() == (3 if track.genre == "waltz" else 4)
        tonic, mode = mir_eval.key.split_key_string(track.key)
        scale = {"major": {0, 2, 4, 5, 7, 9, 11}, "minor": {0, 2, 3, 5, 7, 8, 10}}[mode]
        assert set((pitched(track.notes)["pitch"] - tonic) % 12) <= scale
        assert mode in track.tags
        assert (track.notes["offset"] > track.notes["onset"]).all()


@pytest.mark.parametrize("instrument", TIMBRES)
def test_a_note_sounds_when_and_where_its_label_says(instrument):
    audio = render(
        replace(piece(0), notes=[Note(2.0, 2.5, 69, 100, instrument)], drums=[], reverb=0)
    )
    assert 2.0 <= np.argmax(abs(audio) > 0.2 * abs(audio).max()) / SAMPLE_RATE < 2.03
    note = audio[2 * SAMPLE_RATE : 3 * SAMPLE_RATE]
    assert 400 + abs(np.fft.rfft(note))[400:480].argmax() == pytest.approx(440, abs=7)
