"""Transcription from files to files."""

import pretty_midi
import pytest

import musicbench
from musicbench.errors import InputError
from musicbench.runner import job
from tests import releases
from tests.helpers import TINY


@pytest.mark.parametrize("damage", ["cut", "text", "empty", "no notes"])
@pytest.mark.parametrize(
    "piece", ["AkPnBcht/MUS/MAPS_MUS-mond_2_AkPnBcht", "ENSTDkAm/MUS/MAPS_MUS-bor_ps6_ENSTDkAm"]
)
def test_a_bad_reference_is_named_before_training(tmp_path, monkeypatch, piece, damage):
    midi = releases.maps(tmp_path) / f"{piece}.mid"
    whole = midi.read_bytes()
    contents = {"cut": whole[:-9], "text": b"<html>404</html>", "empty": b""}
    contents["no notes"] = releases.midi_file(tmp_path / "none.mid", []).read_bytes()
    midi.write_bytes(contents[damage])
    monkeypatch.setattr(job, "train", lambda *given: pytest.fail("training began"))
    with pytest.raises(InputError, match=midi.name):
        musicbench.run("transcription/maps", data=tmp_path)


def test_maestro_trains_and_maps_tests(generated):
    [result] = musicbench.run("transcription/maps@maestro", data=generated, settings=TINY)
    assert (result.trained_on, result.items, result.overlap) == (["maestro"], 3, "no")


def test_the_pedal_is_learnt_written_and_scored(generated):
    settings = {"epochs": 1, "epoch_steps": 250, "width": 12, "lr": 0.02}
    [result] = musicbench.run("transcription/maestro", data=generated, settings=settings)
    assert result.metrics["pedal_frame_f1"].value > 0.4  # always down would score 0.29
    midi = pretty_midi.PrettyMIDI(str(next(result.folder.glob("predictions/*.mid"))))
    assert {change.number for change in midi.instruments[0].control_changes} == {64}


@pytest.mark.parametrize("name", ["guitarset", "slakh", "musicnet"])
def test_the_other_instruments_datasets_train_and_score(all_generated, name):
    [result] = musicbench.run(f"transcription/{name}", data=all_generated, settings=TINY)
    assert ("multi_instrument_f1" in result.metrics) == (name != "guitarset")
    assert result.overlap == "no" and (result.folder / "figures/note_errors.png").is_file()
