"""`musicbench data audit`: how much of a benchmark can be passed without listening."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.cluster.hierarchy import DisjointSet

from musicbench.audio.repeats import find_repeats, landmarks
from musicbench.benchmark import SPLITS, Benchmark, benchmarks
from musicbench.datamodules.base import Dataset
from musicbench.datamodules.locate import better_folder, data_folder, datasets_to_test
from musicbench.datamodules.own import is_own, named_benchmark
from musicbench.datamodules.splits import Subset, annotated, scorer_of
from musicbench.errors import BadFile, InputError, unknown
from musicbench.files import PathLike, content_hash, digest, flattened
from musicbench.progress import in_threads
from musicbench.registry import TASKS
from musicbench.results.assess import Exam
from musicbench.scoring.bootstrap import Estimate
from musicbench.scoring.scorer import Item, Scorer

UNUSED = "unused"
MOST_FINGERPRINTED = 30_000  # tracks, whose landmarks take about 6 GB to match

Search = Callable[[tuple[tuple[str, Path], ...]], tuple[list[list[str]], set[str]]]
"""`_repeats_among`, cached for one command."""


class Repeat(BaseModel, frozen=True):
    tracks: dict[str, str]
    """Each with its split, or `unused`."""
    identical: bool
    """Whether the files are equal byte for byte."""
    crosses_splits: bool


class Audit(BaseModel, frozen=True):
    benchmark: str
    partial: bool
    synthetic: bool
    items: dict[str, int]
    group_unit: str
    shared_groups: dict[str, list[str]]
    """For each pair of splits, such as `train and test`."""
    familiar_items: int
    """Test items whose group also trains."""
    repeats: list[Repeat]
    unheard: int
    """Items that were not searched for repeats, since their audio is missing or damaged."""
    identical_only: bool
    """Whether the datasets are too large to search for more than identical files."""
    missing_classes: dict[str, list[str]]
    baselines: dict[str, dict[str, Estimate]]
    """The headline metrics of systems that hear nothing."""


def audit(*targets: str, data: PathLike | None = None) -> list[Audit]:
    """Look for leaks in benchmarks. A task or a dataset means all of its default ones in `data`.

    Labels are enough for all but the repeated recordings.
    """
    folder = data_folder(data)
    names = [n if is_own(n) else n.strip().lower() for n in map(str, flattened(targets))]
    repeats_among = cache(_repeats_among)  # benchmarks share datasets
    audits = []
    for name in names or [""]:
        meant = [(each, datasets_to_test(each, folder)) for each in _meant(name)]
        found = [
            (benchmark, datasets)
            for benchmark, datasets in meant
            if datasets[0].entries
            and (name == benchmark.name or not (folder and datasets[0].built_in))
        ]
        if not found:
            where = f"Found no annotations in {folder}" if folder else "Give --data"
            raise InputError(f"{where} for {name or 'any benchmark'}.{better_folder(folder)}")
        audits += [_audit(*each, repeats_among) for each in found]
    return audits


def _meant(name: str) -> list[Benchmark]:
    usual = [each for each in benchmarks().values() if not each.protocol]
    if "/" in name or is_own(name):
        benchmark = named_benchmark(name)
        return [benchmark.folds[0] if benchmark.source else benchmark]
    if meant := [each for each in usual if name in ("", each.task, each.short_name)]:
        return meant
    raise unknown("benchmark", name, [*benchmarks(), *TASKS, *(e.short_name for e in usual)])


def _audit(benchmark: Benchmark, datasets: Sequence[Dataset], repeats_among: Search) -> Audit:
    dataset, scorer = datasets[0], scorer_of(benchmark, datasets[0])
    splits = {split: annotated(benchmark, datasets, split, scorer.annotation) for split in SPLITS}
    if not splits["test"].items:
        raise InputError(f"{dataset.home} holds no test item for {benchmark.name}.")
    used = {split: subset for split, subset in splits.items() if subset.items}
    groups = {split: {item.group for item in subset.items} for split, subset in used.items()}
    classes = {
        split: {name for item in subset.items for name in scorer.classes_of(item.reference)}
        for split, subset in used.items()
    }
    every_class = {*scorer.labels}.union(*classes.values()) if any(classes.values()) else set()
    for each in datasets:
        each.prepare_audio()
    repeats, unheard = _repeats(datasets, used, repeats_among)
    test, training = splits["test"].items, splits["train"].items
    return Audit(
        benchmark=benchmark.name,
        partial=any(subset.partial for subset in used.values()),
        synthetic=dataset.synthetic,
        items={split: len(subset.items) for split, subset in used.items()},
        group_unit=dataset.group_unit,
        shared_groups={
            f"{one} and {other}": sorted(groups[one] & groups[other])
            for one, other in combinations(used, 2)
        },
        familiar_items=sum(item.group in groups.get("train", ()) for item in test),
        repeats=repeats,
        unheard=unheard,
        identical_only=sum(len(each.entries) for each in datasets) > MOST_FINGERPRINTED,
        missing_classes={split: sorted(every_class - each) for split, each in classes.items()},
        baselines=_baselines(Exam.of(benchmark, scorer, test, training), dataset.group_unit),
    )


def _baselines(exam: Exam, group_unit: str) -> dict[str, dict[str, Estimate]]:
    scorer, by_group = exam.scorer, defaultdict(list)
    for item in exam.training:
        by_group[item.group].append(item)
    copiers = {
        group: scorer.trivial([_commonest(each, scorer)]) for group, each in by_group.items()
    }
    systems: dict[str, Mapping[str, Any]] = {exam.trivial.about: {}}
    if any(item.group in by_group for item in exam.items):
        systems[f"the commonest training answer of the same {group_unit}"] = copiers
    scores = {}
    for about, answers in systems.items():
        guesses = {
            item.id: answers.get(item.group, exam.trivial).predict(scorer.length(item.reference))
            for item in exam.items
        }
        _, metrics = exam.judge(guesses)
        shown = dict.fromkeys([exam.primary, *scorer.headline])
        scores[about] = {name: metrics[name].estimate() for name in shown if name in metrics}
    return scores


def _commonest(items: Sequence[Item], scorer: Scorer) -> Any:
    keys = [digest(scorer.canonical(item.reference)) for item in items]
    return items[keys.index(Counter(keys).most_common(1)[0][0])].reference


def _repeats(
    datasets: Sequence[Dataset], splits: Mapping[Any, Subset], repeats_among: Search
) -> tuple[list[Repeat], int]:
    """Among all tracks of the datasets, so as to show what a split has rightly left out."""
    paths = {
        (f"{dataset.name}/" if index else "") + track: entry.files["audio"]
        for index, dataset in enumerate(datasets)
        for track, entry in dataset.entries.items()
    }
    split_of = {item.id: split for split, subset in splits.items() for item in subset.items}
    clusters, unreadable = repeats_among(tuple(paths.items()))
    repeats = [
        Repeat(
            tracks={track: split_of.get(track, UNUSED) for track in cluster},
            identical=len({content_hash(paths[track]) for track in cluster}) == 1,
            crosses_splits=len({split_of[track] for track in cluster if track in split_of}) > 1,
        )
        for cluster in clusters
    ]
    repeats.sort(key=lambda each: not each.crosses_splits)
    return repeats, len(unreadable & split_of.keys())


def _repeats_among(paths: Sequence[tuple[str, Path]]) -> tuple[list[list[str]], set[str]]:
    """Sets of tracks that are one recording, and the tracks that cannot be read."""

    def read(path: Path) -> np.ndarray | None:
        try:
            if len(paths) > MOST_FINGERPRINTED:
                return np.zeros((0, 2), dtype=int) if path.is_file() else None
            return landmarks(path) if path.is_file() else None
        except BadFile:
            return None

    found = in_threads(read, [path for _, path in paths], "Fingerprinting")
    heard = [
        (*track, marks) for track, marks in zip(paths, found, strict=True) if marks is not None
    ]
    linked, first_with = DisjointSet(name for name, _, _ in heard), dict[str, str]()
    for one, other in find_repeats([marks for _, _, marks in heard]):
        linked.merge(heard[one][0], heard[other][0])
    for name, path, _ in heard:  # a file with few peaks has no landmarks to match
        linked.merge(name, first_with.setdefault(content_hash(path), name))
    clusters = sorted(sorted(each) for each in linked.subsets() if len(each) > 1)
    return clusters, {name for name, _ in paths if name not in linked}
