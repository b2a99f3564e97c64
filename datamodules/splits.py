"""A benchmark's definition applied to its datasets: which items train, validate and test."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

from musicbench.audio.cache import CachedAudio
from musicbench.audio.decode import stated_seconds
from musicbench.benchmark import SPLITS, Benchmark, Selection, Split
from musicbench.datamodules.base import Dataset, Entry, Track
from musicbench.errors import BadFile, InputError, some
from musicbench.files import digest
from musicbench.progress import in_threads, warn
from musicbench.scoring.scorer import Item, Scorer, scorer_for


@dataclass(frozen=True)
class Subset:
    """The items of one split. Those of another dataset than the benchmark's are `dataset/id`."""

    items: list[Item]
    tracks: dict[str, Track] = field(compare=False)
    excluded: dict[str, str]
    """The tracks that belong here but cannot be used, each with the reason."""
    partial: bool
    """Whether it holds less than the whole releases would give."""
    audio: dict[str, CachedAudio] = field(default_factory=dict)
    """By item id. Empty until `with_audio`, since scoring needs none."""

    @property
    def audio_hash(self) -> str:
        return digest({item: audio.source_hash for item, audio in self.audio.items()})


def select(benchmark: Benchmark, dataset: Dataset) -> dict[Split, list[Entry]]:
    """The tracks that one dataset gives to each split, whether or not their files are there."""
    if lacking := [file.name for file in dataset.required_files() if not file.is_file()]:
        raise InputError(
            f"{dataset.home} lacks {some(lacking)}. To get what is missing: {dataset.how_to_get}"
        )
    return dataset.remembered(benchmark.model_dump_json(), lambda: _select(benchmark, dataset))


def _select(benchmark: Benchmark, dataset: Dataset) -> dict[Split, list[Entry]]:
    unseen = held_out(benchmark, dataset)
    chosen = {
        split: {
            entry.id: entry
            for selection in _selections(benchmark, split, dataset)
            for entry in _of_kinds(
                _take(selection, dataset, benchmark.task), selection.tracks, unseen
            )
        }
        for split in SPLITS
    }
    for one, other in combinations(SPLITS, 2):
        shared = chosen[one].keys() & chosen[other].keys()
        if shared and not (benchmark.retests and other == "test"):
            raise InputError(
                f"{benchmark.name} puts {some(sorted(shared))} in both {one} and {other}."
            )
    return {split: list(entries.values()) for split, entries in chosen.items()}


def scorer_of(benchmark: Benchmark, dataset: Dataset) -> Scorer:
    """The one that tests."""
    plain = dataset.scorer(benchmark.task)
    unseen = benchmark.unseen_among(plain.labels)
    return scorer_for(benchmark.task, plain.labels, unseen=unseen) if unseen else plain


def held_out(benchmark: Benchmark, dataset: Dataset) -> set[str]:
    """The unseen labels of a benchmark that is one fold."""
    folds = benchmark.unseen_among(dataset.scorer(benchmark.task).labels)
    return set(folds[0]) if len(folds) == 1 else set()


def annotated(
    benchmark: Benchmark, datasets: Sequence[Dataset], split: Split, annotation: str
) -> Subset:
    """What `datasets` hold of one split, with references. A damaged annotation raises `BadFile`."""
    items, tracks, excluded = [], {}, {}
    wanted = {name for name, _ in benchmark.selections(split)}
    partial = not wanted <= {dataset.name for dataset in datasets}
    for dataset in (each for each in datasets if each.name in wanted):
        prefix = "" if dataset.name == benchmark.dataset else f"{dataset.name}/"
        hidden = set() if split == "test" else held_out(benchmark, dataset)
        for entry in select(benchmark, dataset)[split]:
            track, name = dataset.track(entry.id), prefix + entry.id
            if (reference := getattr(track, annotation)) is not None:
                if hidden:
                    reference = tuple(label for label in reference if label not in hidden)
                items.append(Item(name, prefix + entry.group, reference, entry.facts.get("genre")))
                tracks[name] = track
            elif (file := entry.files.get(annotation)) and not file.is_file():
                excluded[name], partial = f"{file.name} is missing.", True
            else:
                excluded[name] = f"has no {annotation} annotation."
        for selection in _selections(benchmark, split, dataset):
            partial |= len(_matching(selection, dataset)) < (selection.items or dataset.size)
    return Subset(items, tracks, excluded, partial)


def at_most(subset: Subset, hours: float) -> Subset:
    """Items in a fixed random order until they make up `hours`, without decoding any."""
    taken, seconds = set(), 0.0
    for item in sorted((item.id for item in subset.items), key=digest):
        if seconds < 3600 * hours:
            taken.add(item)
            seconds += stated_seconds(subset.tracks[item].audio_path)
    return replace(subset, items=[item for item in subset.items if item.id in taken])


def without(subset: Subset, reasons: Mapping[str, str]) -> Subset:
    return replace(
        subset,
        items=[item for item in subset.items if item.id not in reasons],
        audio={item: audio for item, audio in subset.audio.items() if item not in reasons},
        excluded={**subset.excluded, **reasons},
    )


def with_audio(subset: Subset, hear: Callable[[Track], CachedAudio]) -> Subset:
    """Decode what the cache lacks. Items whose audio is missing or damaged are excluded by name."""

    def load(item: Item) -> CachedAudio | BadFile:
        track = subset.tracks[item.id]
        try:
            audio = hear(track)
            track.check_length(audio.seconds)
        except BadFile as fault:
            return fault
        return audio

    loaded = in_threads(load, subset.items, "Decoding")
    audio, faults = {}, {}
    for item, outcome in zip(subset.items, loaded, strict=True):
        if isinstance(outcome, BadFile):
            faults[item.id] = f"{outcome.path.name} {outcome.problem}"
            if outcome.path.is_file():
                warn(f"{outcome} It is left out.")
        else:
            audio[item.id] = outcome
    return without(replace(subset, audio=audio, partial=subset.partial or bool(faults)), faults)


def _selections(benchmark: Benchmark, split: Split, dataset: Dataset) -> list[Selection]:
    return [each for name, each in benchmark.selections(split) if name == dataset.name]


def _matching(selection: Selection, dataset: Dataset) -> list[Entry]:
    return [
        entry
        for entry in dataset.entries.values()
        if all(entry.facts.get(fact) == value for fact, value in selection.where.items())
    ]


def _take(selection: Selection, dataset: Dataset, task: str) -> list[Entry]:
    entries = _matching(selection, dataset)
    if selection.share == (0, 1):
        return entries
    units = [entry.id if selection.by == "item" else entry.group for entry in entries]

    def ordered() -> list[str]:
        by_hash = sorted(set(units), key=digest)
        if not selection.stratify:
            return by_hash
        scorer, classes = dataset.scorer(task), {unit: set[str]() for unit in by_hash}
        for unit, entry in zip(units, entries, strict=True):
            if (reference := getattr(dataset.track(entry.id), scorer.annotation)) is not None:
                classes[unit].update(scorer.classes_of(reference))
        return _stratified(classes)

    key = digest("order", task, selection.where, selection.by, selection.stratify)
    order = dataset.remembered(key, ordered)
    start, stop = (_boundary(share, len(order)) for share in selection.share)
    taken = set(order[start:stop])
    return [entry for unit, entry in zip(units, entries, strict=True) if unit in taken]


def _of_kinds(entries: list[Entry], kinds: str, unseen: set[str]) -> list[Entry]:
    if not unseen:
        return entries

    def kind(tags: Collection[str]) -> str:
        return "A" if unseen.isdisjoint(tags) else "C" if unseen.issuperset(tags) else "B"

    return [e for e in entries if e.facts["tags"] and kind(e.facts["tags"]) in kinds]


def _stratified(classes: Mapping[str, Collection[str]]) -> list[str]:
    """The groups in an order that spreads evenly all those with the same rarest class."""
    counts = Counter(name for names in classes.values() for name in names)
    strata = defaultdict(list)
    for group, names in classes.items():
        strata[min(names, key=lambda name: (counts[name], name), default="")].append(group)
    places = {g: (i + 0.5) / len(each) for each in strata.values() for i, g in enumerate(each)}
    return sorted(classes, key=places.__getitem__)


def _boundary(share: float, groups: int) -> int:
    """Where to cut. An inner cut leaves a group on either side, so that small copies still run."""
    cut = round(share * groups)
    return cut if share in (0, 1) else max(1, min(cut, groups - 1))
