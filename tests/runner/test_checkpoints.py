"""`eval` and `predict`."""

import json
import os
import shutil

import pytest
import soundfile
import torch

import musicbench
from musicbench.errors import Incomplete, InputError
from musicbench.formats.midi import read_midi
from tests import releases
from tests.helpers import TINY, cli, save, sine, write


def checkpoint(result):
    return result.folder / "model.ckpt"


@pytest.mark.parametrize(
    "name", ["instruments/irmas", "tempo/gtzan", "transcription/maps", "beat/gtzan"]
)
def test_eval_repeats_the_runs_own_result(trained, generated, name):
    [again] = musicbench.eval(name, checkpoint=checkpoint(trained[name]), data=generated)
    differing = {"system", "provenance", "excluded"}
    assert again.model_dump(exclude=differing) == trained[name].model_dump(exclude=differing)


def test_eval_on_another_dataset_needs_only_its_test_items(trained, tmp_path):
    home = releases.maps(tmp_path)
    for piano in ("AkPnBcht", "SptkBGCl"):
        shutil.rmtree(home / piano)
    weights = checkpoint(trained["transcription/maestro"])
    done = cli("eval", "transcription/maps", "--checkpoint", weights, "--data", tmp_path, "--json")
    [record] = json.loads(done.stdout)
    assert (record["items"], record["trained_on"], record["shared_groups"]) == (
        3,
        ["maestro"],
        None,
    )
    assert record["baseline"]["about"].endswith("fitted to the test items")


def test_testing_on_audio_that_was_trained_on_is_refused(trained, tmp_path):
    home = releases.gtzan(tmp_path)
    shutil.copy(home / "genres/jazz/jazz.00080.wav", home / "genres/jazz/jazz.00085.wav")
    message = r"gtzan/jazz.00085 \(as gtzan/jazz.00080\)"
    with pytest.raises(InputError, match=message):
        musicbench.eval("genre", checkpoint=checkpoint(trained["genre/gtzan"]), data=tmp_path)
    with pytest.raises(InputError, match=message):
        musicbench.run("genre", data=tmp_path)
    assert not list(tmp_path.glob("results/*/genre"))


def test_another_version_and_encoding_of_a_training_track_is_refused(
    trained, all_generated, tmp_path
):
    home = shutil.copytree(all_generated / "gtzan", tmp_path / "gtzan")
    for wav in home.rglob("*.wav"):
        save(wav.with_suffix(".flac"), *soundfile.read(wav))
        wav.unlink()
    with pytest.raises(InputError, match=r"gtzan-percival/blues.00080 \(as gtzan/blues.00080"):
        musicbench.eval(
            "tempo/gtzan@paper", checkpoint=trained["tempo/gtzan"].folder, data=tmp_path
        )


def test_a_beat_checkpoint_also_answers_tempo_but_not_the_other_way(trained, generated):
    [result] = musicbench.eval(
        "tempo/gtzan", checkpoint=trained["beat/gtzan"].folder, data=generated
    )
    assert (result.primary, result.model, result.overlap) == ("accuracy1", "tcn", "no")
    assert result.fingerprint == trained["tempo/gtzan"].fingerprint
    song = generated / "gtzan/genres/jazz/jazz.00085.wav"
    [row] = musicbench.predict(song, checkpoint=trained["beat/gtzan"].folder, task="tempo")
    assert f"jazz.00085,{row['bpm']}" in (result.folder / "predictions.csv").read_text()
    [tempo] = musicbench.run("tempo/gtzan", model="tcn", data=generated, settings=TINY)
    with pytest.raises(InputError, match="it is for tempo"):
        musicbench.eval("beat/gtzan", checkpoint=tempo.folder, data=generated)


def test_eval_refuses_the_wrong_task_or_labels_and_spares_its_checkpoint(trained, generated):
    result = trained["genre/gtzan"]
    options = {"checkpoint": checkpoint(result), "data": generated}
    with pytest.raises(InputError, match="it is for genre"):
        musicbench.eval("tempo/gtzan", **options)
    with pytest.raises(InputError, match="knows the labels blues"):
        musicbench.eval("genre/synth", **options)
    own_folder = {"out": result.folder.parents[2], "name": result.system, "force": True}
    with pytest.raises(InputError, match="would replace"):
        musicbench.eval("genre/gtzan", **options, **own_folder)


class RunsCode:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_bad_checkpoints_get_a_plain_message_and_run_no_code(trained, tmp_path):
    good = checkpoint(trained["genre/gtzan"])
    content, stored = good.read_bytes(), torch.load(good)
    middle = len(content) // 2
    write(tmp_path / "cut.ckpt", content[:middle])
    write(tmp_path / "flipped.ckpt", content[:middle] + b"\xff\x00" * 4 + content[middle + 8 :])
    torch.save({"musicbench": RunsCode()}, "code.ckpt")
    torch.save(stored["state_dict"], "bare.ckpt")
    torch.save(stored | {"musicbench": stored["musicbench"] | {"model": "os:mkdir"}}, "named.ckpt")
    torch.save(stored | {"musicbench": {"format": 2}}, "future.ckpt")
    messages = {
        "cut": "cannot be read as a musicbench checkpoint",
        "flipped": "damaged",
        "code": "holds code",
        "bare": "written by neither",
        "named": "rebuilt by code from outside",
        "future": "newer musicbench",
        "absent": "no such file",
    }
    for name, message in messages.items():
        with pytest.raises(InputError, match=message):
            musicbench.eval("genre/synth", checkpoint=f"{name}.ckpt")
    assert not (tmp_path / "ran").exists()


def test_predict_gives_a_tempo_and_goes_on_past_a_bad_file(trained, tmp_path):
    save(tmp_path / "songs/a [live].flac", releases.stereo(releases.clicks(124, 6, 48_000)), 48_000)
    write(tmp_path / "songs/bad.m4a", "not audio")
    weights = checkpoint(trained["tempo/extended-ballroom"])
    with pytest.raises(Incomplete, match=r"bad\.m4a") as raised:
        musicbench.predict(["songs"], checkpoint=weights.parent)
    assert raised.value.results[0]["bpm"] == pytest.approx(124, rel=0.04)
    done = cli("predict", "--checkpoint", weights, "songs")
    assert done.returncode == 2 and "a [live].flac" in done.stdout
    assert not (tmp_path / "predictions").exists()


def test_predict_writes_the_midi_that_run_wrote_and_replaces_none(trained, generated, tmp_path):
    result, name = trained["transcription/maps"], "MAPS_MUS-deb_menu_ENSTDkCl"
    audio = generated / f"maps/ENSTDkCl/MUS/{name}.wav"
    twin = save(tmp_path / f"{name}.wav", 0 * sine(440, 1))
    rows = musicbench.predict(audio, twin, checkpoint=checkpoint(result))
    assert [row["output"] for row in rows] == [
        f"predictions/{name}.mid",
        f"predictions/{name}-2.mid",
    ]
    stored = read_midi(result.folder / f"predictions/{name}.mid")
    assert read_midi(tmp_path / rows[0]["output"]).tolist() == stored.tolist()
    assert (rows[0]["notes"], rows[1]["notes"]) == (len(stored), 0)
    with pytest.raises(InputError, match="--force"):
        musicbench.predict(audio, checkpoint=checkpoint(result))
