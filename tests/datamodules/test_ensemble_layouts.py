import shutil
from itertools import combinations

import numpy as np
import pytest
from mirdata.datasets import guitarset as their_guitarset
from mirdata.io import load_notes_from_midi

from musicbench.benchmark import SPLITS, find_benchmark
from musicbench.datamodules.guitarset import GuitarSet
from musicbench.datamodules.locate import open_dataset
from musicbench.datamodules.musicnet import MusicNet
from musicbench.datamodules.slakh import Slakh
from musicbench.datamodules.splits import annotated, select
from musicbench.errors import BadFile, InputError
from musicbench.files import checksum
from musicbench.formats.midi import DRUMS, FAMILIES, families_of, pitched, read_midi
from musicbench.formats.notes import validated
from tests import ensemble_releases as releases
from tests.helpers import write

NAMES = ("guitarset", "slakh", "musicnet")
NAN = np.nan


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ensembles")
    releases.write_all(folder)
    return folder


def assert_notes(notes, rows):
    np.testing.assert_allclose(np.array(notes.tolist()), rows, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_notes_are_valid_sorted_and_heard_in_the_audio(data, name):
    dataset = open_dataset(name, data)
    labels, tracks = dataset.labels["notes"], dataset.load_tracks().values()
    assert list(labels) == [family for family in FAMILIES if family in labels]
    assert dataset.faults() == {}
    assert len({checksum(track.audio_path) for track in tracks}) == len(tracks)
    for track in tracks:
        notes, (audio, rate) = validated(track.notes), track.audio
        assert (np.diff(notes["onset"]) >= 0).all() and set(families_of(notes)) <= set(labels)
        for onset, offset, pitch, *_ in pitched(notes).tolist():
            clip = audio[round(onset * rate) : round(offset * rate)]
            cycles = 440 * 2 ** ((pitch - 69) / 12) * np.arange(len(clip)) / rate
            assert abs(np.mean(clip * np.exp(2j * np.pi * cycles))) > 0.03


@pytest.mark.parametrize(
    ("name", "groups"), [("guitarset", [4, 2, 2]), ("slakh", [4, 2, 3]), ("musicnet", [4, 1, 3])]
)
def test_splits_share_no_group(data, name, groups):
    dataset = open_dataset(name, data)
    chosen = select(find_benchmark(f"transcription/{name}"), dataset)
    found = [{entry.group for entry in chosen[split]} for split in SPLITS]
    assert list(map(len, found)) == groups
    assert not any(one & other for one, other in combinations(found, 2))
    assert sum(map(len, chosen.values())) == len(dataset.entries)


def test_guitarset_joins_the_strings_and_holds_out_players(tmp_path):
    strings = [[(1, 1.5, 40.1)], [], [(0.25, 2, 52)], [], [], [(1, 1.25, 63.9)]]
    for player in range(6):
        releases.jams_file(tmp_path / f"annotation/0{player}_Rock1-90-C#_comp.jams", strings)
    releases.jams_file(tmp_path / "mine/05_Rock1-90-C#_comp.jams", [[(0, 1, 60)]] * 6)
    write(tmp_path / "audio_mono-pickup_mix/05_Rock1-90-C#_comp_mix.wav", b"")
    dataset = GuitarSet(tmp_path)
    splits = [track.split for track in dataset.load_tracks().values()]
    assert splits == ["train", "train", "train", "validation", "train", "test"]
    track = dataset.track("05_Rock1-90-C#_comp")
    assert (track.group, track.mode, dataset.tracks_with_audio) == ("05_Rock1-90-C#", "comp", 0)
    expected = [(0.25, 2, 52, NAN, 24), (1, 1.5, 40.1, NAN, 24), (1, 1.25, 63.9, NAN, 24)]
    assert_notes(track.notes, expected)


@pytest.mark.parametrize(
    ("strings", "problem"), [([[(0, 1, 60)]] * 5, "5 strings"), ([[]] * 6, "empty")]
)
def test_guitarset_refuses_a_thin_annotation(tmp_path, strings, problem):
    releases.jams_file(tmp_path / "annotation/00_BN1-129-Eb_solo.jams", strings)
    with pytest.raises(BadFile, match=problem):
        _ = GuitarSet(tmp_path).track("00_BN1-129-Eb_solo").notes


def test_real_guitarset_agrees_with_mirdata(samples):
    [track] = open_dataset("guitarset", samples).load_tracks().values()
    jams = str(samples / "guitarset/annotation/03_BN3-119-G_solo.jams")
    strings = filter(None, (their_guitarset.load_notes(jams, string) for string in range(6)))
    rows = [
        (*times, pitch, NAN, 24)
        for string in strings
        for times, pitch in zip(string.intervals, string.pitches, strict=True)
    ]
    assert len(rows) == 6 and track.audio_path.name == "03_BN3-119-G_solo_mic.wav"
    assert_notes(track.notes, sorted(rows, key=lambda row: (row[0], row[2])))


@pytest.fixture
def band(tmp_path):
    parts = [
        (0, []),
        (33, [(0.5, 1, 52)]),
        (36, [(0.75, 1, 52)]),
        (128, [(0.25, 0.3, 36)] * 2),
        (48, [(0, 1, 70)]),
    ]
    folder = releases.slakh_track(
        tmp_path / "test/Track01876",
        parts,
        S00={"program_num": 4},
        S02={"plugin_name": "scarbee_jay_bass_slap_both.nkm"},
        S03={"program_num": 0},
        S04={"audio_rendered": False},
    )
    releases.stem_file(folder / "MIDI/S00.mid", 0, [(1, 1.5, 60)], pedal=[(1.25, 127), (2, 0)])
    return folder


def band_notes(folder):
    return Slakh(folder.parent.parent).track(folder.name).notes


def test_slakh_has_what_sounds_in_the_mix(band):
    drum, bass, slap = (0.25, 0.3, 36, 90, DRUMS), (0.5, 1, 40, 90, 33), (0.75, 1, 52, 90, 36)
    assert_notes(band_notes(band), [drum, bass, slap, (1, 2, 60, 90, 4)])


def test_slakhs_cache_follows_every_file(band):
    band_notes(band)
    releases.stem_file(band / "MIDI/S01.mid", 33, [(0.5, 1, 55)])
    assert band_notes(band)["pitch"].tolist() == [36, 43, 52, 60]
    metadata = band / "metadata.yaml"
    write(metadata, metadata.read_text().replace("program_num: 33", "program_num: 26"))
    assert band_notes(band)[1].tolist() == (0.5, 1, 55, 90, 26)


def test_slakh_keeps_a_mixed_stem_whose_flag_is_wrong(band):
    metadata = band / "metadata.yaml"
    write(metadata, metadata.read_text().replace("rendered: true", "rendered: false"))
    assert len(band_notes(band)) == 4


@pytest.mark.parametrize("file", ["MIDI/S01.mid", "metadata.yaml"])
def test_slakh_leaves_out_a_track_that_lacks_a_file(band, tmp_path, file):
    band_notes(band)
    (band / file).unlink()
    dataset = Slakh(tmp_path)
    subset = annotated(find_benchmark("transcription/slakh"), [dataset], "test", "notes")
    assert not subset.items
    assert subset.excluded == {"Track01876": f"{(band / file).name} is missing."}
    assert str(band / file) in dataset.validate()[0]["tracks"]["Track01876"]


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("MIDI/S01.mid", lambda path: write(path, path.read_bytes()[:-9])),
        ("MIDI/S01.mid", lambda path: releases.stem_file(path, 33, [])),
        ("metadata.yaml", lambda path: write(path, path.read_text().partition("  S02")[0])),
        ("metadata.yaml", lambda path: write(path, path.read_text().replace(": 33", ": 128"))),
        ("metadata.yaml", lambda path: write(path, "")),
    ],
)
def test_slakh_names_a_damaged_file(band, file, damage):
    band_notes(band)
    damage(band / file)
    with pytest.raises(BadFile) as caught:
        band_notes(band)
    assert caught.value.path == band / file


def test_slakh_loads_no_omitted_track_and_no_track_twice(band, tmp_path):
    shutil.copytree(band, tmp_path / "omitted/Track00002")
    assert Slakh(tmp_path).track_ids == ["Track01876"]
    shutil.copytree(band, tmp_path / "train/Track01876")
    with pytest.raises(BadFile, match="is also at"):
        _ = Slakh(tmp_path).entries


def test_slakh_refuses_the_release_with_repeats(tmp_path):
    for number in range(1876, 2101):
        write(tmp_path / f"test/Track{number:05}/mix.flac", b"")
    with pytest.raises(BadFile, match="225 tracks, and Slakh2100-redux has 151"):
        _ = Slakh(tmp_path).entries


def test_real_slakh_agrees_with_mirdata_but_for_the_bass_octave(samples):
    [track] = open_dataset("slakh", samples).load_tracks().values()
    folder, notes = track.audio_path.parent, validated(track.notes)
    programs = {0: 30, 1: DRUMS, 2: 1, 3: 33, 4: 52, 5: 17, 7: 26, 8: 30, 9: 22, 10: 22}
    rows = []
    for number, program in programs.items():
        stem = load_notes_from_midi(str(folder / f"MIDI/S{number:02}.mid"), skip_drums=False)
        pitches = stem.pitches - (12 if program == 33 else 0)
        rows += zip(
            *stem.intervals.T, pitches, stem.confidence, [program] * len(pitches), strict=True
        )
    assert (track.split, len(notes)) == ("train", 3096 - 15)  # doubled bass drums
    # Of a doubled stroke, mirdata keeps the first velocity and we keep the greater.
    tables = [np.array(each) for each in (notes.tolist(), rows)]
    for table in tables:
        table[table[:, 4] == DRUMS, 3] = 0
    np.testing.assert_allclose(*(sorted(table.tolist()) for table in tables))
    # The song's own bass opens on D2, and its stem is written D3.
    source = read_midi(folder / "all_src.mid")
    assert [each[each["program"] == 33]["pitch"][0] for each in (notes, source)] == [38, 38]


def musicnet_notes(home, rows):
    write(home / "test_labels/2191.csv", releases.MUSICNET_HEADER + rows)
    return MusicNet(home).track("2191").notes


def test_musicnet_counts_samples_and_programs_from_one(tmp_path):
    rows = (
        "88200,110250,41,76,2.0,0.5,Eighth\n"
        "22050,66150,1,48,0.0,1.5,Dotted Quarter\n"
        "44100,44100,74,81,1.0,0.02,Unknown\n"
    )
    write(tmp_path / "mine/2191.csv", "onset,offset,pitch\n0,1,60\n")
    expected = [(0.5, 1.5, 48, NAN, 0), (1, 1.01, 81, NAN, 73), (2, 2.5, 76, NAN, 40)]
    assert_notes(musicnet_notes(tmp_path, rows), expected)


def test_musicnet_as_a_spreadsheet_saves_it(tmp_path):
    table = "\ufeffNote;Start Time;End Time;Instrument\r\n60;0;22050;7\r\n"
    write(tmp_path / "train_labels/2282.csv", table)
    assert_notes(MusicNet(tmp_path).track("2282").notes, [(0, 0.5, 60, NAN, 6)])


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("", "no notes"),
        ("0.5,1.5,1,60,0,1,Quarter\n", "whole number of samples"),
        ("9.000,12.000,1,60,0,1,Quarter\n", "whole number of samples"),
        ("200,100,1,60,0,1,Quarter\n", "ends before it starts"),
        ("100,200,40,60,0,1,Quarter\n", "count from 1"),
        ("100,200,1,440,0,1,Quarter\n", "not a MIDI pitch"),
        ("100,200,1,6", "4 cells"),
    ],
)
def test_musicnet_refuses_other_labels(tmp_path, rows, problem):
    with pytest.raises(BadFile, match=problem):
        musicnet_notes(tmp_path, rows)


def test_musicnet_groups_the_recordings_of_a_movement(data):
    tracks = open_dataset("musicnet", data).load_tracks()
    assert tracks["1788"].group == tracks["1792"].group == "Mozart K1 5. Allegro, molto"
    assert [name for name, t in tracks.items() if t.split == "test"] == ["1759", "1819", "2106"]


def test_musicnet_needs_all_its_metadata(data, tmp_path):
    home = shutil.copytree(data / "musicnet", tmp_path / "musicnet")
    index = home / "musicnet_metadata.csv"
    write(index, index.read_text().partition("2106")[0])
    with pytest.raises(BadFile, match="no row for 2106"):
        _ = MusicNet(home).entries
    index.unlink()
    assert MusicNet(home).tracks_with_audio == 9
    with pytest.raises(InputError, match="lacks musicnet_metadata"):
        select(find_benchmark("transcription/musicnet"), MusicNet(home))
