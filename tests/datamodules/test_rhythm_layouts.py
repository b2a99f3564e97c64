import shutil

import pytest

from musicbench.datamodules.ballroom import REPEAT_OF
from musicbench.datamodules.locate import open_dataset
from musicbench.errors import BadFile
from musicbench.formats.tempo import TempoForm
from tests import rhythm_releases as releases
from tests.helpers import save, sine, write
from tests.rhythm_releases import GIANTSTEPS, WRITERS, jams, write_lines

DEFAULTS = [*WRITERS, "extended-ballroom"]


def told(dataset, *names):
    tracks = dataset.load_tracks()
    return {name: tuple(getattr(track, n) for n in names) for name, track in tracks.items()}


@pytest.mark.parametrize("name", DEFAULTS)
def test_every_track_has_its_tempo(written, name):
    data, tempi = written
    found = {name: t.tempo for name, t in open_dataset(name, data).load_tracks().items()}
    assert found == pytest.approx(tempi[name], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "track", "tempo", "genre", "group", "recording"),
    [
        ("ballroom", "Albums-Fire-08", 84, "chacha", "Albums-Fire-08", "Albums-Fire-08"),
        ("ballroom", "Albums-Fire-09", 124, "samba", "Albums-Fire-08", "Albums-Fire-09"),
        ("ballroom", "Media-105902", 172, "rumba", "Media-105902", "ballroomdancers/105902"),
        ("ballroom-percival", "Media-105901", 100.5, "waltz", "Media-105901", "/105901"),
        ("extended-ballroom", "105901", 84, "waltz", "105901", "ballroomdancers/105901"),
        ("giantsteps-tempo", "28953.LOFI", 124, "dubstep", "28953.LOFI", "beatport/28953"),
        ("giantsteps-tempo", "28955.LOFI", None, "dubstep", "28955.LOFI", "beatport/28955"),
        ("giantsteps-tempo-v1", "28955.LOFI", 172.5, "dubstep", "28955.LOFI", "beatport/28955"),
        ("gtzan-percival", "jazz.00085", 110.5, "jazz", "jazz test 1", ""),
        ("gtzan-percival", "reggae.00086", None, "reggae", "reggae test 0", ""),
        ("hainsworth", "hains002", 124, "choral", "hains002", "hainsworth/002"),
        ("hainsworth-original", "hains003", 100.5, "rock/pop", "band 1", "hainsworth/003"),
        ("lmd-tempo", "TRABCDE128F4200000", 84, "r&b", "TRABCDE128F4200000", "00000"),
        ("lmd-tempo", "TRABCDE128F4200001", 124, None, "TRABCDE128F4200001", "00001"),
        ("mtg-tempo", "299807.LOFI", None, "drum & bass", "299807.LOFI", "beatport/299807"),
    ],
)
def test_a_tracks_facts(data, name, track, tempo, genre, group, recording):
    dataset = open_dataset(name, data)
    entry = dataset.entries[track]
    assert (dataset.track(track).tempo, entry.facts["genre"], entry.group) == (tempo, genre, group)
    assert (entry.recording or "").endswith(recording)


@pytest.mark.parametrize(
    ("name", "track", "place"),
    [("ballroom", "Media-105901", 2), ("hainsworth", "hains003", 2), ("smc", "SMC_003", 0)],
)
def test_beats_at_100_bpm(data, name, track, place):
    beats = open_dataset(name, data).track(track).beats
    assert (len(beats), beats[5].tolist()) == (13, [3.0, place])


def test_ballrooms_repeats_make_13_pairs():
    assert len({*REPEAT_OF, *REPEAT_OF.values()}) == 2 * len(REPEAT_OF) == 26


@pytest.mark.parametrize(
    ("name", "list_name"),
    [
        ("acm-mirum", "acm_mirum_tempos.mf"),
        ("ballroom-percival", "ballroom_tempos.mf"),
        ("gtzan-percival", "genres_tempos.mf"),
        ("hainsworth-original", "hainsworth.txt"),
    ],
)
def test_without_its_list_a_version_takes_no_other_tempi(data, tmp_path, name, list_name):
    home = open_dataset(name, data).home
    shutil.copytree(home, tmp_path / home.name, ignore=shutil.ignore_patterns(list_name))
    dataset = open_dataset(name, tmp_path)
    assert not dataset.entries and list_name in dataset.how_to_get
    assert [file.name for file in dataset.required_files() if not file.is_file()] == [list_name]


def test_a_list_of_another_version_is_told_by_its_mean(tmp_path):
    def tracks(bpm, count=1410):
        lines = (f"wav/{number}.clip.wav\t{bpm}" for number in range(count))
        write_lines(tmp_path / "acm-mirum/acm_mirum_tempos.mf", lines)
        return len(open_dataset("acm-mirum", tmp_path).entries)

    assert tracks(102.724) == 1410
    with pytest.raises(BadFile, match=r"another version.* 102\.54, not 1410"):
        tracks(102.54)
    with pytest.raises(BadFile, match="it has 1411 tempi"):
        tracks(102.72, 1411)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "it is empty"),
        ("<html>404</html>", "does not hold name, bpm, key, genre"),
        ("1\t120\tAm\tHouse\n2\t12", "does not hold"),
        ("1\t-120\tAm\tHouse", "has the tempo -120"),
        ("1\tnan\tAm\tHouse", "not a finite number"),
        ("1\t120\tAm\tHouse\n1\t60\tAm\tHouse", "two tempi"),
    ],
)
def test_a_damaged_list_is_refused(tmp_path, content, problem):
    write(tmp_path / "mtg-tempo/giantsteps_mtg_tempo.tsv", content)
    with pytest.raises(BadFile, match=problem):
        open_dataset("mtg-tempo", tmp_path).load_tracks()


def test_a_list_saved_on_windows_with_an_empty_genre(tmp_path):
    content = '\ufeff1\t120\tAm\t\r\n\r\n"2"\t"87.5"\t"C"\t"House"\t\r\n'
    write(tmp_path / "mtg-tempo/giantsteps_mtg_tempo.tsv", content)
    found = told(open_dataset("mtg-tempo", tmp_path), "tempo", "genre")
    assert found == {"1.LOFI": (120, None), "2.LOFI": (87.5, "house")}


def test_giantsteps_versions_never_stand_in_for_each_other(tmp_path):
    home = tmp_path / "giantsteps_tempo"
    releases.write_giantsteps_tempo(home, tracks=2)
    write(home / GIANTSTEPS / "annotations_v2/jams/28952.LOFI.jams", jams("1.0", [(84.5, 1)]))
    (home / GIANTSTEPS / "annotations_v2/jams/28953.LOFI.jams").unlink()
    missing, corrupt = open_dataset("giantsteps-tempo", tmp_path).validate()
    assert ([*missing["tracks"]], [*corrupt["tracks"]]) == (["28953.LOFI"], ["28952.LOFI"])


def test_output_and_other_peoples_tempi_are_not_ballrooms(tmp_path):
    home = tmp_path / "ballroom"
    save(home / "Waltz/Media-105901.wav", sine(440, 1))
    write(home / "detections/tempo/Media-105901.bpm", "42")
    write(home / "detections/beats/Media-105901.beats", "0.1\n0.2\n")
    write(home / "annotations/tempo/ballroom_Media-105901.bpm", "83.6")
    write(home / "annotations/beats/ballroom_Media-105901.beats", "1.860\t1\n2.627\t2\n")
    track = open_dataset("ballroom", tmp_path).track("Media-105901")
    assert (track.tempo, track.beats.tolist()) == (None, [[1.86, 1], [2.627, 2]])


def test_hainsworths_audio_under_the_releases_names(tmp_path):
    home = tmp_path / "hainsworth"
    releases.write_hainsworth(home, tracks=1)
    (home / "H_1.0/audio/hains001.flac").unlink()
    audio = save(home / "wavs/001.wav", sine(440, 1))
    for name in ("hainsworth", "hainsworth-original"):
        assert open_dataset(name, tmp_path).track("hains001").audio_path == audio


def test_smcs_tempo_is_that_of_the_median_interval(tmp_path):
    write(tmp_path / "SMC_MIREX/annotations/beats/smc_001.beats", "1.0\n1.5\n2.25\n3.0\n9.0\n")
    write(tmp_path / "SMC_MIREX/annotations/beats/smc_002.beats", "1.0\n")
    dataset = open_dataset("smc", tmp_path)
    assert dataset.track("SMC_001").tempo == 80
    with pytest.raises(BadFile, match="too few beats"):
        _ = dataset.track("SMC_002").tempo


def test_two_editions_of_smcs_beats_are_refused(tmp_path):
    releases.write_smc(tmp_path / "smc", tracks=1)
    write(tmp_path / "smc/SMC_MIREX_Annotations/SMC_001_2_1_1_a.txt", "1.0\n2.0\n")
    with pytest.raises(BadFile, match="differs from"):
        open_dataset("smc", tmp_path).load_tracks()


def test_ismir2004_songs_are_found_by_their_folders(tmp_path):
    home = tmp_path / "ismir2004_songs"
    songs = ["Abba/20 sec/01", "Fado/20 sec/01", "more greek/Gkoles - S. O. S", "Abba/20 sec/02"]
    lines = (f"MARSYAS_DATADIR/ismir2004_songs/{song}.wav\t90" for song in songs)
    write_lines(home / "ismir2004_songs_tempos.mf", lines)
    files = ["Abba/20-sec/01.wav", "Fado/20 sec/01.flac", "more greek/Gkoles - S. O. S.wav"]
    audio = [save(home / "data3" / file, sine(440, 1)) for file in files]
    assert told(open_dataset("ismir2004-songs", tmp_path), "group", "audio_path") == {
        songs[0]: ("Abba", audio[0]),
        songs[1]: ("Fado/20 sec/01", audio[1]),
        songs[2]: ("Gkoles", audio[2]),
        songs[3]: ("Abba", home / "Abba/20 sec/02.wav"),
    }


def test_in_ballroom_is_unknown_without_both_lists(tmp_path):
    home = tmp_path / "extended-ballroom"
    releases.write_extended_ballroom(home, tracks=3)
    known = told(open_dataset("extended-ballroom", tmp_path), "in_ballroom")
    assert known == {"105901": (True,), "110001": (False,), "110002": (False,)}
    (home / "eball_valid.tsv").unlink()
    unknown = told(open_dataset("extended-ballroom", tmp_path), "in_ballroom")
    assert unknown == dict.fromkeys(known, (None,))


def test_the_whole_extended_ballroom_needs_the_whole_lists(samples, tmp_path):
    home = shutil.copytree(samples / "extended-ballroom", tmp_path / "extended-ballroom")
    home.chmod(0o755)
    clips = open_dataset("extended-ballroom", tmp_path).track_ids
    releases.write_eball_lists(home, clips[:3826])
    entries = open_dataset("extended-ballroom", tmp_path).entries.values()
    assert sum(entry.facts["in_ballroom"] for entry in entries) == 354
    releases.write_eball_lists(home, clips[:3000])
    with pytest.raises(BadFile, match="list 3000 clips"):
        open_dataset("extended-ballroom", tmp_path).load_tracks()


@pytest.mark.parametrize("text", ["100.16\tnan\t1.00\n", "100.16 NaN 1\r\n", "100.16,nan,1.0"])
def test_a_lone_tempo_with_nan_for_the_second(text):
    assert TempoForm().from_text(text) == 100.16


@pytest.mark.parametrize("text", ["100.16\tnan\t0.40", "nan\tnan\t1.00", "100\tnan\t10"])
def test_nan_with_any_weight_is_refused(text):
    with pytest.raises(ValueError, match="not a finite number"):
        TempoForm().from_text(text)


@pytest.mark.parametrize(
    ("name", "track", "tempo", "genre"),
    [
        ("ballroom", "Media-105901", 84, "waltz"),
        ("hainsworth", "hains001", 100.16, None),
        ("giantsteps-tempo", "28952.LOFI", 139, "trance"),
        ("giantsteps-tempo-v1", "28952.LOFI", 137.6, "trance"),
    ],
)
def test_real_samples(samples, name, track, tempo, genre):
    dataset = open_dataset(name, samples)
    assert told(dataset, "tempo", "genre") == {track: (tempo, genre)}
    assert dataset.validate() == ({"tracks": {}}, {"tracks": {}})


def test_real_beats_and_shared_recordings(samples):
    ballroom, extended = (open_dataset(n, samples) for n in ("ballroom", "extended-ballroom"))
    assert ballroom.track("Media-105901").beats.tolist() == [[1.86, 1], [2.627, 2], [3.333, 3]]
    assert ballroom.entries["Media-105901"].recording == extended.entries["105901"].recording
    assert open_dataset("hainsworth", samples).track("hains001").beats[0].tolist() == [0.47, 2]
