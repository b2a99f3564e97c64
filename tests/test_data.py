import json
import shutil

import pytest

import musicbench
from tests import releases
from tests.helpers import cli, write


def test_list_counts_what_is_there(generated):
    found = {row["name"]: row["tracks"] for row in musicbench.data.list(generated) if row["tracks"]}
    assert found == {
        "extended-ballroom": 30,
        "gtzan": 24,
        "irmas": 40,
        "maestro": 9,
        "maestro-v2": 9,
        "maps": 10,
        "synth": 640,
        "synth-ensemble": 640,
        "synth-lineups": 640,
    }


def test_check_finds_no_fault_in_sound_copies(generated):
    rows = musicbench.data.check(data=generated)
    assert len(rows) == 6
    assert all(not row["missing"] and not row["corrupt"] and row["absent"] for row in rows)


def test_check_tells_missing_from_corrupt(tmp_path):
    gtzan, maps = releases.gtzan(tmp_path), releases.maps(tmp_path)
    ballroom = releases.extended_ballroom(tmp_path)
    missing = [
        gtzan / "genres/blues/blues.00080.wav",
        gtzan / "gtzan_tempo_beat/tempo/gtzan_jazz_00081.bpm",
        gtzan / "index.txt",
        maps / "AkPnBcht/MUS/MAPS_MUS-mond_2_AkPnBcht.mid",
    ]
    for path in missing:
        path.unlink()
    corrupt = [
        write(gtzan / "genres/jazz/jazz.00085.wav", b"\x01" * 4096),
        write(gtzan / "gtzan_tempo_beat/tempo/gtzan_jazz_00082.bpm", "fast"),
        write(maps / "ENSTDkCl/MUS/MAPS_MUS-deb_menu_ENSTDkCl.mid", "MThd"),
        shutil.copy(ballroom / "Waltz/100600.mp3", ballroom / "Waltz/100605.mp3"),
    ]
    done = cli("data", "check", "--data", tmp_path, "--json")
    rows = json.loads(done.stdout)
    assert done.returncode == 1
    assert sorted(path for row in rows for path in row["missing"]) == sorted(map(str, missing))
    assert sorted(path for row in rows for path in row["corrupt"]) == sorted(map(str, corrupt))


def test_a_damaged_index_is_reported_by_list_and_check(tmp_path):
    index = write(tmp_path / "extended-ballroom/extendedballroom_v1.1.xml", "<ballroom><Waltz>")
    assert list(musicbench.data.check(data=tmp_path)[0]["corrupt"]) == [str(index)]
    [problem] = [row["problem"] for row in musicbench.data.list(tmp_path) if row["problem"]]
    assert str(index) in problem


def test_checking_nothing_does_not_pass(tmp_path):
    with pytest.raises(musicbench.InputError, match="Found no dataset"):
        musicbench.data.check(data=tmp_path)
    assert not musicbench.data.check("irmas", data=tmp_path)[0]["ok"]
