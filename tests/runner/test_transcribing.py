"""Transcription from files to files."""

import pretty_midi
import pytest

import musicbench
from musicbench.errors import InputError
from musicbench.runner import fold
from tests import releases
from tests.helpers import TINY, write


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
    monkeypatch.setattr(fold, "train", lambda *given: pytest.fail("training began"))
    with pytest.raises(InputError, match=midi.name):
        musicbench.run("transcription/maps", data=tmp_path)


def test_maestro_trains_and_maps_tests(generated):
    names = "transcription/maestro", "transcription/maps@maestro"
    own, result = musicbench.run(*names, data=generated, settings=TINY)
    assert (result.trained_on, result.items) == (["maestro"], 3)
    assert result.provenance["training_hash"] == own.provenance["training_hash"]


def test_the_pedal_is_learnt_written_and_scored(generated):
    settings = {"epochs": 1, "epoch_steps": 250, "width": 12, "lr": 0.02}
    [result] = musicbench.run("transcription/maestro", data=generated, settings=settings)
    assert result.metrics["pedal_frame_f1"].value > 0.4  # always down would score 0.29
    midi = pretty_midi.PrettyMIDI(str(next(result.folder.glob("predictions/*.mid"))))
    assert {change.number for change in midi.instruments[0].control_changes} == {64}


def test_instruments_count_only_if_the_predictions_name_them(tmp_path):
    write(tmp_path / "truth/a.csv", "onset,offset,midi,program\n0,1,60,0\n1,2,62,24\n")
    write(tmp_path / "plain/a.csv", "onset,offset,midi\n0,1,60\n1,2,62\n")
    write(tmp_path / "named/a.csv", "onset,offset,midi,program\n0,1,60,24\n1,2,62,25\n")
    plain, named = (
        musicbench.score("transcription", n, reference="truth") for n in ("plain", "named")
    )
    assert (plain.score.value, named.score.value, plain.fingerprint) == (1, 1, named.fingerprint)
    assert "multi_instrument_f1" not in plain.metrics
    assert named.metrics["multi_instrument_f1"].value == 0.5


@pytest.mark.parametrize("name", ["guitarset", "slakh", "musicnet"])
def test_the_other_instruments_datasets_train_and_score(all_generated, name):
    [result] = musicbench.run(f"transcription/{name}", data=all_generated, settings=TINY)
    assert ("multi_instrument_f1" in result.metrics) == (name != "guitarset")
    assert (result.folder / "figures/note_errors.png").is_file()
