import csv
import shutil
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pretty_midi
import pytest

from musicbench.benchmark import SPLITS, benchmarks, find_benchmark
from musicbench.datamodules.hearing import hearing
from musicbench.datamodules.locate import open_dataset
from musicbench.datamodules.splits import annotated, select, with_audio
from musicbench.errors import InputError
from musicbench.formats.midi import pitched
from tests import releases
from tests.helpers import save, sine, write

# Their shares are too narrow for the generated copies. The whole name list tests the first.
NARROW = "instruments/irmas@by-song", "zero-shot/msd", "zero-shot/msd@label-first"
NARROW += ("zero-shot/msd@paper-classifier",)


def subsets(name, data):
    benchmark = benchmarks()[name]
    datasets = [open_dataset(each, data) for each in benchmark.datasets]
    annotation = datasets[0].scorer(benchmark.task).annotation
    return [annotated(benchmark, datasets, split, annotation) for split in SPLITS]


def groups(subset):
    return {item.group for item in subset.items}


def test_a_dataset_that_served_other_benchmarks_gives_the_same_splits(generated):
    used, names = open_dataset("irmas", generated), ["", "@paper", "@by-song", "@all"]
    for benchmark in (find_benchmark(f"instruments/irmas{name}") for name in names):
        assert select(benchmark, used) == select(benchmark, open_dataset("irmas", generated))


@pytest.mark.parametrize("name", benchmarks())
def test_no_split_is_empty_and_none_shares_a_group(all_generated, name):
    for one, other in combinations(subsets(name, all_generated), 2):
        assert (one.items and other.items) or name in NARROW
        assert benchmarks()[name].leaks or not groups(one) & groups(other)


def test_no_default_protocol_leaks():
    assert not [name for name, each in benchmarks().items() if each.leaks and not each.protocol]


def test_a_definition_that_leaks_is_refused(generated):
    benchmark = benchmarks()["genre/gtzan"]
    leaky = benchmark.model_copy(update={"validation": [benchmark.test]})
    with pytest.raises(InputError, match="both validation and test"):
        select(leaky, open_dataset("gtzan", generated))


def test_missing_split_lists_say_how_to_get_them(tmp_path):
    shutil.rmtree(releases.gtzan(tmp_path) / "GTZAN_split")
    with pytest.raises(InputError, match=r"lacks train_filtered.txt.*data download gtzan"):
        subsets("genre/gtzan", tmp_path)


def test_audio_that_ends_before_its_notes_is_left_out(tmp_path):
    home = releases.maps(tmp_path)
    save(home / "ENSTDkCl/MUS/MAPS_MUS-deb_menu_ENSTDkCl.wav", sine(440, 2))
    test = with_audio(subsets("transcription/maps", tmp_path)[2], hearing(8000))
    assert len(test.items) == 2
    assert "cut short" in test.excluded["MAPS_MUS-deb_menu_ENSTDkCl"]


def test_missing_audio_moves_no_other_song_to_another_split(tmp_path):
    home = releases.extended_ballroom(tmp_path)
    before = subsets("tempo/extended-ballroom", tmp_path)
    shutil.rmtree(home / "Waltz")
    assert subsets("tempo/extended-ballroom", tmp_path) == before


@pytest.mark.parametrize("name", ["tempo/gtzan", "genre/gtzan"])
def test_real_gtzan_gives_the_fault_filtered_split(real_data, name):
    train, validation, test = found = subsets(name, real_data)
    assert [(len(s.items), s.partial) for s in found] == [(443, False), (197, False), (290, False)]
    assert len(groups(train) & groups(test)) == 6
    assert validation.items[0].id == "blues.00000"


def test_real_gtzan_has_837_known_keys(real_data):
    test = annotated(
        find_benchmark("key/gtzan@all"), [open_dataset("gtzan", real_data)], "test", "key"
    )
    assert (len(test.items), len(test.excluded), test.partial) == (837, 163, False)


def test_real_maps_tests_on_the_real_piano_alone(real_data):
    train, validation, test = subsets("transcription/maps", real_data)
    assert all("ENSTDk" in item.id for item in test.items)
    assert not any("ENSTDk" in item.id for item in train.items + validation.items)
    assert not groups(test) & (groups(train) | groups(validation))
    assert test.partial == (len(test.items) < 60)


def test_the_whole_irmas_name_list(samples, tmp_path):
    for name in (samples / "irmas/training-files.txt").read_text().split():
        write(tmp_path / "irmas/IRMAS-TrainingData" / name, "")
    with (samples / "irmas/testing-labels.csv").open(encoding="utf-8") as stream:
        for row in csv.DictReader(stream):
            write((tmp_path / "irmas/Part1" / row["file"]).with_suffix(".txt"), row["labels"])
    train, validation, test = found = subsets("instruments/irmas", tmp_path)
    assert not any(subset.partial for subset in found)
    assert len(train.items) + len(validation.items) == 6705
    assert (len(groups(train)), len(groups(validation))) == (1922, 339)  # 85 and 15% of 2,261
    assert (len(test.items), len(groups(test))) == (2874, 208)
    assert sum(item.reference == ("cla",) for item in train.items + validation.items) == 505
    assert sum(len(item.reference) for item in test.items) == 4917


def test_the_whole_maestro_index_and_a_real_pedalled_performance(samples):
    dataset = open_dataset("maestro", samples)
    chosen = select(benchmarks()["transcription/maestro"], dataset)
    assert [len(entries) for entries in chosen.values()] == [962, 137, 177]
    [played] = [name for name, entry in dataset.entries.items() if entry.files["notes"].exists()]
    notes = pitched(dataset.track(played).notes)
    keys = pretty_midi.PrettyMIDI(str(dataset.entries[played].files["notes"])).instruments[0].notes
    assert notes["onset"].tolist() == sorted(note.start for note in keys)
    assert np.sum(notes["offset"] - notes["onset"]) > 1.5 * sum(note.duration for note in keys)


def test_the_whole_extended_ballroom_index(samples):
    found = subsets("tempo/extended-ballroom", samples)
    assert [len(s.items) for s in found] == pytest.approx([3344, 418, 418], abs=30)
    assert sum(len(s.items) for s in found) == 4180
    assert not any(s.partial for s in found)
    split_of = {item.id: index for index, subset in enumerate(found) for item in subset.items}
    index = ElementTree.parse(samples / "extended-ballroom/extendedballroom_v1.1.xml")
    by_hash = {}
    for song in index.iter("song"):
        split = split_of[song.get("id")]
        assert all(split_of[repeat.get("id")] == split for repeat in song)
        assert by_hash.setdefault(song.get("hash"), split) == split
