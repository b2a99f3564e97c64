import csv
import hashlib
import json
import os
import pickle
import shutil

import numpy as np
import pytest

import musicbench
from musicbench.datamodules import download, openmic
from musicbench.datamodules.giantsteps_key import read_revised_key
from musicbench.datamodules.locate import open_dataset
from musicbench.errors import BadFile
from musicbench.files import checksum, walk
from musicbench.formats.partial_labels import PartialLabels
from musicbench.formats.text import plain
from tests import tag_releases as releases
from tests.helpers import save, sine, write
from tests.tag_releases import WRITERS, msd_track

ANNOTATION = dict.fromkeys(WRITERS, "tags") | {"fma-small": "genre", "openmic": "instruments"}
ANNOTATION |= {name: "key" for name in WRITERS if "key" in name}
AUDIO = ("*.mp3", "*.ogg")
JAMENDO_TEST = "split-0/autotagging_top50tags-test.tsv"
TABLES = [
    ("openmic", openmic.LABELS),
    ("openmic", openmic.METADATA),
    ("openmic", "split01_test.csv"),
    ("magnatagatune", "annotations_final.csv"),
    ("mtg-jamendo", JAMENDO_TEST),
    ("giantsteps-mtg-key", "annotations.txt"),
    ("giantsteps-mtg-key", "beatport_metadata.txt"),
    ("fma-small", "tracks.csv"),
    ("fma", "genres.csv"),
]


@pytest.fixture
def copy(data, tmp_path):
    """Copies one dataset, and OpenMIC for `fma`, without the files that match."""

    def copied(name, *left_out):
        for each in ["openmic"] * (name == "fma") + [name]:
            shutil.copytree(data / each, tmp_path / each, ignore=shutil.ignore_patterns(*left_out))
        return tmp_path / name

    return copied


def file_in(home, name):
    [path] = home.rglob(name)
    return path


def answers(name, data):
    tracks = open_dataset(name, data).load_tracks()
    return {track: getattr(each, ANNOTATION[name]) for track, each in tracks.items()}


def facts(name, data):
    return {id_: (e.group, e.facts) for id_, e in open_dataset(name, data).entries.items()}


@pytest.mark.parametrize("name", WRITERS)
def test_every_track_has_its_answer_with_or_without_audio(written, copy, name):
    data, expected = written[0], written[1][name]
    if name == "openmic":
        expected = {clip: PartialLabels(each) for clip, each in expected.items()}
    assert answers(name, data) == expected
    assert answers(name, copy(name, *AUDIO).parent) == expected


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("openmic", 20),
        ("magnatagatune", 50),
        ("mtg-jamendo", 50),
        ("fma-small", 8),
        ("fma", 12),
        ("msd", 12),
    ],
)
def test_labels_can_be_score_columns(data, name, count):
    labels = open_dataset(name, data).labels[ANNOTATION[name]]
    assert len(set(map(plain, labels))) == count and list(labels) == sorted(labels)
    assert all(label == label.lower() and not {*label} & {*";@_"} for label in labels)
    used = [[each] if isinstance(each, str) else each for each in answers(name, data).values()]
    assert {label for each in used for label in each} <= {*labels}


@pytest.mark.parametrize("name", WRITERS)
def test_without_data_there_are_no_tracks(tmp_path, name):
    (tmp_path / name).mkdir()
    for dataset in (open_dataset(name, None), open_dataset(name, tmp_path)):
        assert not dataset.entries
        assert name not in ("fma", "msd") or dataset.labels["tags"] == ()


@pytest.mark.parametrize(
    ("name", "track", "split", "group", "recording"),
    [
        ("openmic", "001003_11520", "train", "artist 51", "fma/1003"),
        ("openmic", "001030_115200", "test", "artist 65", "fma/1030"),
        ("fma", "001003", "train", "artist 51", "fma/1003"),
        ("fma-small", "000018", "validation", "artist 9", "fma/18"),
        ("mtg-jamendo", "948", "train", "artist 87", "mtg-jamendo/948"),
        ("mtg-jamendo", "977", "test", "artist 101", "mtg-jamendo/977"),
        ("giantsteps-key", "61415.LOFI", "test", "61415.LOFI", "beatport/61415"),
        ("giantsteps-mtg-key", "5072.LOFI", "train", "dj 1", "beatport/5072"),
        ("msd", msd_track(3), None, "band 1", f"msd/{msd_track(3)}"),
    ],
)
def test_a_tracks_facts(data, name, track, split, group, recording):
    found = open_dataset(name, data).track(track)
    assert (getattr(found, "split", None), found.group, found.recording) == (
        split,
        group,
        recording,
    )


@pytest.mark.parametrize(("name", "table"), TABLES)
def test_a_table_saved_again_by_a_spreadsheet(data, copy, tmp_path, name, table):
    path = file_in(copy(name, *AUDIO), table)
    with path.open(newline="") as stream:
        rows = list(csv.reader(stream, delimiter="\t" if "\t" in path.read_text() else ","))
    with path.open("w", newline="", encoding="utf-8-sig") as stream:
        csv.writer(stream, delimiter=";").writerows([["My copy"], [], *rows, []])
    assert facts(name, tmp_path) == facts(name, data)


@pytest.mark.parametrize(("name", "table"), TABLES)
def test_an_error_page_in_place_of_a_table_is_named(copy, tmp_path, name, table):
    path = write(file_in(copy(name, *AUDIO), table), "<html>404</html>\n")
    with pytest.raises(BadFile) as refused:
        facts(name, tmp_path)
    assert refused.value.path == path


@pytest.mark.parametrize(
    ("name", "table", "old", "new", "problem"),
    [
        ("openmic", openmic.LABELS, "0.75", "75", "relevance 75"),
        ("openmic", openmic.LABELS, "banjo", "kazoo", "kazoo"),
        ("openmic", openmic.METADATA, "001000_0", "001000_1", "no artist for 001000_0"),
        ("openmic", "split01_test.csv", "001030_115200", "001000_0", "also in the train"),
        ("openmic", "split01_test.csv", "001031_119040", "0010", "'0010' is not one"),
        ("magnatagatune", "annotations_final.csv", '"0"\t"0/', '""\t"0/', "not 0 or 1"),
        ("magnatagatune", "annotations_final.csv", '"f/', '"g/', "not the path"),
        ("magnatagatune", "annotations_final.csv", "no voice", "instrumental", "no header"),
        ("mtg-jamendo", JAMENDO_TEST, "hiphop", "polka", "'genre---polka', no top-50"),
        ("mtg-jamendo", JAMENDO_TEST, "\tartist_000097", "", "not one of its tracks"),
        ("giantsteps-mtg-key", "annotations.txt", "C major\t2", "C major\t3", "confidence '3'"),
        ("giantsteps-mtg-key", "annotations.txt", "C major", "H major", "not a key"),
        ("giantsteps-mtg-key", "annotations.txt", "C major", "", "but no key"),
        ("giantsteps-mtg-key", "beatport_metadata.txt", "5061", "1", "no line for 5061"),
        ("fma-small", "tracks.csv", "Hip-Hop", "Polka", "no genre of fma_small"),
        ("fma-small", "tracks.csv", "validation", "dev", "split 'dev'"),
        ("fma-small", "tracks.csv", "small", "tiny", "subset 'tiny'"),
        ("fma-small", "tracks.csv", ",small,Folk", ",small", "8 cells, not 9"),
        ("fma", "genres.csv", "337,", "336,", "no genre 337"),
    ],
)
def test_a_damaged_table_is_refused(copy, tmp_path, name, table, old, new, problem):
    path = file_in(copy(name, *AUDIO), table)
    write(path, path.read_text().replace(old, new))
    with pytest.raises(BadFile, match=problem):
        facts(name, tmp_path)


def test_openmics_last_row_counts_as_in_its_npz(tmp_path):
    rows = "sample_key,instrument,relevance\n000001_0,bass,1\n000001_0,bass,0\n000001_0,organ,0.5\n"
    [labels] = openmic.read_instruments(write(tmp_path / "labels.csv", rows)).values()
    assert (labels.likelihoods, list(labels)) == ({"bass": 0, "organ": 0.5}, ["organ"])


def test_openmic_needs_its_vggish_files_only_if_it_has_some(copy, tmp_path):
    home = copy("openmic")
    file_in(home, "001000_0.json").unlink()
    write(file_in(home, "001001_3840.json"), json.dumps({"features": [[0] * 128] * 9}))
    missing, corrupt = open_dataset("openmic", tmp_path).validate()
    assert ([*missing["tracks"]], [*corrupt["tracks"]]) == (["001000_0"], ["001001_3840"])
    shutil.rmtree(file_in(home, "vggish"))
    dataset = open_dataset("openmic", tmp_path)
    assert dataset.validate() == ({"tracks": {}}, {"tracks": {}})
    assert dataset.track("001002_7680").vggish is None


def test_magnatagatunes_split_is_by_folder_and_keeps_untagged_clips(data):
    entries = open_dataset("magnatagatune", data).entries.values()
    folders = {"train": set(), "validation": set(), "test": set()}
    for entry in entries:
        folders[entry.facts["split"]].add(entry.files["audio"].parent.name)
    assert folders == {"train": {*"0123456789ab"}, "validation": {"c"}, "test": {*"def"}}
    assert [entry.group for entry in entries if not entry.facts["tagged"]] == ["artist_0"]


def test_jamendo_prefers_full_quality_and_takes_no_other_split(copy, tmp_path):
    home = copy("mtg-jamendo")
    full = save(home / "full/49/949.mp3", sine(440, 1))
    assert open_dataset("mtg-jamendo", tmp_path).track("949").audio_path == full
    shutil.rmtree(file_in(home, "split-0"))
    dataset = open_dataset("mtg-jamendo", tmp_path)
    assert not dataset.entries and not any(path.is_file() for path in dataset.required_files())


def test_giantsteps_versions_in_one_folder_keep_their_own_keys(written, copy, tmp_path):
    data, expected = written
    shutil.copytree(data / "giantsteps-key-plus", copy("giantsteps-key"), dirs_exist_ok=True)
    for name in ("giantsteps-key", "giantsteps-key-plus"):
        assert answers(name, tmp_path) == expected[name]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("\ufeffDb major\r\n", "C# major"),
        ("F minor phrygian", "F minor"),
        ("F minor | Ab major", None),
        ("F other", None),
        ("F", None),
        ("X", None),
    ],
)
def test_revised_keys(tmp_path, text, key):
    assert read_revised_key(write(tmp_path / "key.txt", text)) == key


def test_fmas_archives_unpacked_side_by_side(written, tmp_path):
    data, expected = written
    shutil.copytree(data / "fma", tmp_path, dirs_exist_ok=True)
    absent = [
        path.name for path in open_dataset("fma", tmp_path).required_files() if not path.is_file()
    ]
    assert absent == [openmic.LABELS]
    releases.write_openmic_labels(tmp_path / "openmic-2018", 42)
    dataset = open_dataset("fma", tmp_path)
    assert (dataset.home.name, dataset.tracks_with_audio) == ("fma_large", 40)
    assert dataset.track("001001").instruments.likelihoods == expected["openmic"]["001001_3840"]


def test_a_damaged_table_among_fmas_folders_does_not_stop_the_listing(data, tmp_path):
    shutil.copytree(data / "fma-small", tmp_path, dirs_exist_ok=True)
    table = write(tmp_path / "fma_metadata/tracks.csv", "")
    problems = {row["name"]: row["problem"] for row in musicbench.data.list(tmp_path)}
    assert str(table) in problems["fma-small"]


def test_fma_takes_its_own_archives_clips_and_never_whole_tracks(copy, tmp_path):
    home = copy("fma-small")
    save(home / "fma_full/000/000002.mp3", sine(440, 1))
    large = save(home / "fma_large/000/000002.mp3", sine(220, 1))
    assert open_dataset("fma-small", tmp_path).track("000002").audio_path.parts[-3] == "fma_small"
    shutil.rmtree(home / "fma_small")
    assert open_dataset("fma-small", tmp_path).track("000002").audio_path == large


def test_fma_with_a_very_long_biography(data, copy, tmp_path):
    path, limit = file_in(copy("fma-small", *AUDIO), "tracks.csv"), csv.field_size_limit()
    write(path, path.read_text().replace("One", "x" * limit, 1))
    assert facts("fma-small", tmp_path) == facts("fma-small", data)
    assert csv.field_size_limit() == limit


def test_fmas_archives_are_checked_by_sha1(tmp_path):
    remote = open_dataset("fma", None).remotes["metadata"]
    found = download._checksum(remote, write(tmp_path / remote.filename, b"PK"))
    assert found == hashlib.sha1(b"PK").hexdigest()


def test_lastfms_folders_give_what_its_database_does(data, copy, tmp_path):
    home = copy("msd", "*.db", *AUDIO)
    for number, (track, tags) in enumerate(releases.lastfm_tags(40).items()):
        content = {"artist": f"Band {number // 2}", "tags": [[tag, "0"] for tag in tags]}
        write(home / f"lastfm_train/A/A/A/{track}.json", json.dumps(content))
    assert facts("msd", tmp_path) == facts("msd", data)


def test_msd_changes_no_file_and_needs_no_metadata(copy, tmp_path):
    home = copy("msd", "track_metadata.db")
    before = {path: checksum(path) for path in walk(home)}
    dataset = open_dataset("msd", tmp_path)
    assert (dataset.tracks_with_audio, dataset.track(msd_track(3)).group) == (20, msd_track(3))
    assert {path: checksum(path) for path in walk(home)} == before
    songs = "track_id, artist_name", [(msd_track(3), "Björk")]  # without 7digital ids
    releases.write_database(home / "track_metadata.db", songs=songs)
    assert open_dataset("msd", tmp_path).track(msd_track(3)).group == "björk"


def test_msd_with_the_papers_tracks_and_the_users_tags(copy, tmp_path):
    home = copy("msd", *AUDIO)
    write(home / "track_ids_in_key_order.p", pickle.dumps([msd_track(0), msd_track(40)]))
    assert answers("msd", tmp_path) == {msd_track(0): ("classic rock",)}
    write(home / "msd_tags.txt", "\ufeffFavorites\r\n\r\n")
    assert answers("msd", tmp_path) == dict.fromkeys([msd_track(0), msd_track(40)], ("favorites",))


def test_msds_labels_hold_no_separators(tmp_path):
    releases.write_lastfm_database(tmp_path / "msd", {msd_track(0): ["Rock;Pop", "@home", "!!!"]})
    write(tmp_path / "msd/msd_tags.txt", "rockpop\nhome\n???\n")
    assert open_dataset("msd", tmp_path).labels == {"tags": ("home", "rock pop")}


@pytest.mark.parametrize(
    ("content", "problem"),
    [([os.getcwd], "would run"), ([21, 10], "other things"), (["polka"], "no tag that any")],
)
def test_a_pickle_that_is_not_msds_tags_is_refused(copy, tmp_path, content, problem):
    write(file_in(copy("msd", *AUDIO), "tag_ids_in_key_order.p"), pickle.dumps(content))
    with pytest.raises(BadFile, match=problem):
        facts("msd", tmp_path)


def test_real_openmic(samples):
    dataset = open_dataset("openmic", samples)
    [track] = dataset.load_tracks().values()
    assert (track.track_id, track.split, track.group) == ("000046_3840", "train", "artist 4")
    expected = {"clarinet": 0.17105, "flute": 0, "trumpet": 0}
    assert track.instruments.likelihoods == pytest.approx(expected)
    assert (track.vggish.dtype, track.vggish[0, :3].tolist()) == (np.float32, [173, 16, 162])
    assert dataset.validate() == ({"tracks": {}}, {"tracks": {}})
    classes = json.loads(dataset.find("class-map.json").read_text())
    assert [*map(plain, openmic.INSTRUMENTS)] == [*map(plain, sorted(classes, key=classes.get))]


def test_mirdatas_giantsteps_key_is_the_revision(samples):
    [track] = open_dataset("giantsteps-key-plus", samples).load_tracks().values()
    assert (track.key, track.recording) == ("D major", "beatport/10089")
    assert track.audio_path.is_file()
    assert not open_dataset("giantsteps-key", samples).entries


def test_extended_ballrooms_genres_are_its_labels(samples):
    dataset = open_dataset("extended-ballroom", samples)
    genres = {entry.facts["genre"] for entry in dataset.entries.values()}
    assert sorted(genres) == list(dataset.labels["genre"]) and len(genres) == 13
