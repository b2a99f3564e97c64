"""What must hold for the splits of any table of files, labels and groups."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from musicbench.datamodules.locate import datasets_to_test
from musicbench.datamodules.own import named_benchmark
from musicbench.datamodules.splits import select
from tests.helpers import write

TOML = 'task = "genre"\naudio = "clips"\nannotations = "labels.csv"\n'


@pytest.fixture(params=range(10))
def rows(request):
    """From 10 to 40 artists, with from 1 to 5 clips each."""
    random = np.random.default_rng(request.param)
    sizes = random.integers(1, 6, random.integers(10, 41))
    artists = np.repeat(range(len(sizes)), sizes)
    return [(f"clip{i}", random.choice(list("aabc")), f"artist{a}") for i, a in enumerate(artists)]


def folds_of(folder, rows, more=""):
    write(folder / "labels.csv", "\n".join(["file,label,group", *map(",".join, rows)]))
    benchmark = named_benchmark(str(write(folder / "mine.toml", TOML + more)))
    [dataset] = datasets_to_test(benchmark, None)
    return [
        {split: {(e.id, e.group) for e in found} for split, found in select(fold, dataset).items()}
        for fold in benchmark.folds
    ]


@pytest.mark.parametrize("more", ["", "folds = 3", "folds = 7"])
def test_splits_share_out_whole_groups_whatever_the_order_of_the_rows(tmp_path, rows, more):
    folds, everything = folds_of(tmp_path, rows, more), Counter((i, g) for i, _, g in rows)
    for fold in folds:
        assert all(fold.values())
        assert Counter(each for split in fold.values() for each in split) == everything
        for one, other in combinations(fold.values(), 2):
            assert not {group for _, group in one} & {group for _, group in other}
    if more:
        assert Counter(each for fold in folds for each in fold["test"]) == everything
    assert folds_of(tmp_path, np.random.default_rng(0).permutation(rows), more) == folds


def test_more_clips_of_a_group_and_the_audio_that_is_there_move_no_group(tmp_path, rows):
    [before] = folds_of(tmp_path, rows)
    for name, *_ in rows[::3]:
        write(tmp_path / f"clips/{name}.wav", b"")
    [after] = folds_of(tmp_path, rows + [(f"{name}-again", *rest) for name, *rest in rows[::2]])
    assert all(before[split] <= after[split] for split in before)
