import shutil
import subprocess
import sys
import unicodedata

import mirdata.core
import pytest

from musicbench.datamodules.irmas import Irmas
from musicbench.datamodules.locate import open_dataset
from musicbench.errors import BadFile
from musicbench.files import checksum
from musicbench.formats.midi import pitched
from musicbench.registry import DATASETS
from tests import releases, rhythm_releases, tag_releases
from tests.helpers import write

RHYTHM = [*rhythm_releases.WRITERS, "extended-ballroom"]
TAGS = [*tag_releases.WRITERS]
VERSIONS = ["ballroom-percival", "giantsteps-tempo-v1", "gtzan-percival", "hainsworth-original"]


@pytest.mark.parametrize("name", DATASETS)
def test_every_dataset_is_a_mirdata_dataset(all_generated, name, capsys):
    dataset = open_dataset(name, all_generated)
    assert isinstance(dataset, mirdata.core.Dataset)
    assert dataset.remotes or dataset.by_hand or dataset.synthetic
    track = dataset.load_tracks()[dataset.track_ids[0]]
    assert isinstance(track, mirdata.core.Track)
    assert track.group and track.track_id in repr(track)
    dataset.cite()
    dataset.license()
    printed = capsys.readouterr().out
    assert "title = " in printed and dataset.licence in printed


def test_importing_the_datasets_leaves_logging_as_it_was():
    code = "import logging, musicbench.datamodules.base; print(logging.root, logging.root.handlers)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == "<RootLogger root (WARNING)> []"


@pytest.mark.parametrize("name", RHYTHM + VERSIONS + TAGS)
def test_nothing_is_missing_or_corrupt(data, name):
    dataset = open_dataset(name, data)
    assert dataset.home.name == name or name not in TAGS
    assert dataset.tracks_with_audio == len(dataset.entries) > 0
    assert dataset.validate() == ({"tracks": {}}, {"tracks": {}})
    assert all(path.is_file() for path in dataset.required_files())
    assert ("data download" in dataset.how_to_get) == bool(dataset.remotes)


@pytest.mark.parametrize("names", [RHYTHM, TAGS], ids=["rhythm", "tags"])
def test_no_two_generated_tracks_have_the_same_audio(data, names):
    entries = [entry for name in names for entry in open_dataset(name, data).entries.values()]
    assert len({checksum(entry.files["audio"]) for entry in entries}) == len(entries)


def test_irmas_ids_do_not_depend_on_how_accents_are_stored(tmp_path):
    write(tmp_path / unicodedata.normalize("NFD", "três-1.txt"), "kazoo")
    with pytest.raises(BadFile, match="kazoo"):
        _ = Irmas(tmp_path).track("três-1").instruments


@pytest.mark.parametrize(
    ("folder", "audio"),
    [("GTZAN", "Data/genres_original"), ("gtzan_genre", "gtzan_genre/genres")],
)
def test_gtzan_as_kaggle_and_mirdata_lay_it_out(tmp_path, folder, audio):
    home = releases.gtzan(tmp_path).rename(tmp_path / folder)
    shutil.move(home / "genres", tmp_path / "moved")
    shutil.move(tmp_path / "moved", home / audio)
    dataset = open_dataset("gtzan", tmp_path)
    track = dataset.track("jazz.00085")
    assert dataset.tracks_with_audio == 24
    assert (track.genre, track.tempo, track.split, track.group) == (
        "jazz",
        110,
        "test",
        "jazz test 1",
    )


@pytest.mark.parametrize(
    ("name", "write_release"), [("maestro", releases.maestro), ("maestro-v2", releases.maestro_v2)]
)
def test_maestro_in_mirdatas_folder_from_either_index(tmp_path, name, write_release):
    home = write_release(tmp_path).rename(tmp_path / "maestro")
    from_table = open_dataset(name, tmp_path).entries
    next(home.glob("*.csv")).unlink()
    assert open_dataset(name, tmp_path).entries == from_table
    assert len(from_table) == 9
    [other] = {"maestro", "maestro-v2"} - {name}
    assert open_dataset(other, tmp_path).tracks_with_audio == 0


def test_maps_trains_on_no_piece_that_it_tests(generated):
    dataset = open_dataset("maps", generated)
    pieces = {
        split: sorted(dataset.track(track).group for track in tracks)
        for split, tracks in dataset.get_track_splits().items()
    }
    assert pieces == {
        "train": ["alb_se7", "chpn-p11", "chpn-p11", "liz_et4", "mond_2", "muss_3"],
        "test": ["bor_ps6", "deb_menu", "deb_menu"],
        None: ["bor_ps6"],
    }


def test_extended_ballroom_groups_a_chain_of_repeats(generated):
    dataset = open_dataset("extended-ballroom", generated)
    groups = [dataset.track(str(clip)).group for clip in range(100_600, 100_604)]
    assert groups == ["100600", "100600", "100600", "100603"]
    assert (dataset.track("100701").tempo, dataset.track("100701").genre) == (125, "chacha")


def test_somebodys_output_in_a_datasets_folder_is_never_taken_for_its_references(tmp_path):
    maps, gtzan = releases.maps(tmp_path), releases.gtzan(tmp_path)
    piece = "MAPS_MUS-deb_menu_ENSTDkCl"
    releases.midi_file(maps / f"predictions/{piece}.mid", [(0, 1, 60, 80)])
    write(gtzan / "mine/gtzan_jazz_00085.bpm", "55")
    assert len(pitched(open_dataset("maps", tmp_path).track(piece).notes)) == 13
    assert open_dataset("gtzan", tmp_path).track("jazz.00085").tempo == 110
    write(gtzan / "tempo/gtzan_jazz_00085.bpm", "55")
    with pytest.raises(BadFile, match="differs from"):
        open_dataset("gtzan", tmp_path).track("jazz.00085")


@pytest.mark.parametrize("name", ["index.txt", "GTZAN_split/test_filtered.txt"])
@pytest.mark.parametrize("content", ["", "<html>404</html>"])
def test_a_damaged_gtzan_list_is_refused(tmp_path, name, content):
    write(releases.gtzan(tmp_path) / name, content)
    with pytest.raises(BadFile, match=f"{name}: is damaged"):
        open_dataset("gtzan", tmp_path).load_tracks()


def test_gtzans_key_numbers(generated):
    dataset = open_dataset("gtzan", generated)
    assert [dataset.track(f"jazz.0008{n}").key for n in (1, 2, 3)] == [None, "G major", "F# minor"]
