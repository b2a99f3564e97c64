import csv
import shutil
from itertools import combinations

import numpy as np
import pytest
import soxr

import musicbench
from musicbench.audio.repeats import find_repeats, landmarks
from musicbench.datamodules.synth.dataset import piece
from musicbench.datamodules.synth.render import render
from musicbench.errors import InputError
from tests import releases
from tests.helpers import cli, save, write


def test_a_copy_that_is_cut_resampled_and_encoded_is_still_a_repeat(tmp_path):
    songs = [render(piece(number)) for number in range(1, 13)]
    files = [save(tmp_path / f"{i}.wav", song) for i, song in enumerate(songs)]
    files.append(
        save(tmp_path / "copy.mp3", soxr.resample(songs[3][30_011:] / 2, 16_000, 44_100), 44_100)
    )
    files.append(save(tmp_path / "silent.wav", np.zeros(100)))
    assert list(find_repeats([landmarks(file) for file in files])) == [(3, 12)]


def test_an_audit_names_each_kind_of_leak(tmp_path):
    home = releases.gtzan(tmp_path)
    song = render(piece(1))
    save(home / "genres/jazz/jazz.00080.wav", song)
    save(home / "genres/blues/blues.00085.wav", song[20_000:])
    shutil.copy(home / "genres/reggae/reggae.00083.wav", home / "genres/reggae/reggae.00087.wav")
    write(
        home / "index.txt", (home / "index.txt").read_text().replace("jazz test 1", "jazz train 1")
    )
    [audit] = musicbench.data.audit("genre/gtzan", data=tmp_path)
    assert audit.shared_groups["train and test"] == ["jazz train 1"] and audit.familiar_items == 2
    pairs = [{"blues.00085", "jazz.00080"}, {"reggae.00083", "reggae.00087"}]
    assert all(
        any(pair <= r.tracks.keys() and r.crosses_splits for r in audit.repeats) for pair in pairs
    )
    assert len(audit.missing_classes["test"]) == 7
    assert [each["accuracy"].value for each in audit.baselines.values()] == pytest.approx(
        [3 / 9, 5 / 9]
    )
    assert "jazz train 1" in cli("data", "audit", "genre/gtzan", "--data", tmp_path).stdout


def test_an_audit_of_nothing_is_refused(tmp_path):
    with pytest.raises(InputError, match="Found no annotations"):
        musicbench.data.audit("gtzan", data=tmp_path)
    with pytest.raises(InputError, match="Did you mean 'gtzan'"):
        musicbench.data.audit("gtzn", data=tmp_path)


def test_the_papers_split_of_irmas_can_be_passed_without_listening(samples, tmp_path):
    with (samples / "irmas/testing-labels.csv").open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            write((tmp_path / "irmas/Part1" / row["file"]).with_suffix(".txt"), row["labels"])
    paper, by_song = musicbench.data.audit(
        "instruments/irmas@paper", "instruments/irmas@by-song", data=tmp_path
    )
    assert paper.items == {"train": 2299, "validation": 288, "test": 287}
    copied = paper.baselines["the commonest training answer of the same song"]
    assert copied["exact_match"].value == pytest.approx(0.577, abs=0.05)  # two SD over 200 splits
    assert not any(by_song.shared_groups.values()) and not any(by_song.missing_classes.values())
    assert by_song.items["test"] == pytest.approx(287, abs=40) and len(by_song.baselines) == 1


def test_real_repeats_have_one_title_in_sturms_index(real_data):
    rows = (line.split(":::") for line in (real_data / "gtzan/index.txt").read_text().splitlines())
    titles = {row[0].strip()[:-4]: row[1:] for row in rows if len(row) == 3 and row[2].strip()}
    files = sorted(real_data.glob("gtzan/genres*/jazz/jazz.000[3-7]*"))
    pairs = {(files[a].stem, files[b].stem) for a, b in find_repeats(list(map(landmarks, files)))}
    listed = {
        (a.stem, b.stem)
        for a, b in combinations(files, 2)
        if titles.get(a.stem, a) == titles.get(b.stem, b)
    }
    assert pairs == listed and len(pairs) > 10
