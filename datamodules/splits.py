"""A benchmark's definition applied to a dataset: which items train, validate and test."""

from dataclasses import dataclass, replace
from itertools import combinations

from musicbench.audio.cache import CachedAudio, cache_audio
from musicbench.audio.decode import stated_seconds
from musicbench.benchmark import SPLITS, Benchmark, Selection, Split
from musicbench.datamodules.base import Dataset, Entry
from musicbench.errors import BadFile, InputError, some
from musicbench.files import digest
from musicbench.progress import in_threads, warn
from musicbench.scoring.scorer import Item


@dataclass(frozen=True)
class Subset:
    """The items of one split."""

    items: list[Item]
    excluded: dict[str, str]
    """The tracks that belong here but cannot be used, each with the reason."""
    partial: bool
    """Whether it holds less than the whole release would give."""
    audio: dict[str, CachedAudio]
    """By item id. Empty until `with_audio`, since scoring needs none."""

    @property
    def audio_hash(self) -> str:
        return digest({item: audio.source_hash for item, audio in self.audio.items()})


def select(benchmark: Benchmark, dataset: Dataset) -> dict[Split, list[Entry]]:
    """Each split's tracks, whether or not their files are there."""
    if lacking := [file.name for file in dataset.required_files() if not file.is_file()]:
        raise InputError(
            f"{dataset.home} lacks {some(lacking)}. To get what is missing: {dataset.how_to_get}"
        )
    chosen = {split: _take(getattr(benchmark, split), dataset) for split in SPLITS}
    for one, other in combinations(SPLITS, 2):
        if shared := {e.id for e in chosen[one]} & {e.id for e in chosen[other]}:
            raise InputError(
                f"{benchmark.name} puts {some(sorted(shared))} in both {one} and {other}."
            )
    return chosen


def annotated(benchmark: Benchmark, dataset: Dataset, split: Split, annotation: str) -> Subset:
    """One split with its references. A damaged annotation file raises `BadFile`."""
    selection: Selection = getattr(benchmark, split)
    partial = len(_matching(selection, dataset)) < (selection.items or dataset.size)
    items, excluded = [], {}
    for entry in select(benchmark, dataset)[split]:
        reference = getattr(dataset.track(entry.id), annotation)
        if reference is not None:
            items.append(Item(entry.id, entry.group, reference))
        elif (file := entry.files.get(annotation)) and not file.is_file():
            excluded[entry.id], partial = f"{file.name} is missing.", True
        else:
            excluded[entry.id] = f"has no {annotation} annotation."
    return Subset(items, excluded, partial, audio={})


def at_most(subset: Subset, dataset: Dataset, hours: float) -> Subset:
    """Items in a fixed random order until they make up `hours`, without decoding any."""
    dataset.prepare_audio()
    taken, seconds = set(), 0.0
    for item in sorted((item.id for item in subset.items), key=digest):
        if seconds < 3600 * hours:
            taken.add(item)
            seconds += stated_seconds(dataset.track(item).audio_path)
    return replace(subset, items=[item for item in subset.items if item.id in taken])


def with_audio(subset: Subset, dataset: Dataset, sample_rate: int) -> Subset:
    """Decode what the cache lacks. Items whose audio is missing or damaged are excluded by name."""

    def load(item: Item) -> CachedAudio | BadFile:
        track = dataset.track(item.id)
        if not track.audio_path.is_file():
            return BadFile(track.audio_path, "is missing.")
        try:
            audio = cache_audio(track.audio_path, sample_rate)
            track.check_length(audio.seconds)
        except BadFile as fault:
            return fault
        return audio

    dataset.prepare_audio()
    loaded = in_threads(load, subset.items, f"Decoding {dataset.name}")
    audio, faults = {}, {}
    for item, outcome in zip(subset.items, loaded, strict=True):
        if isinstance(outcome, BadFile):
            faults[item.id] = f"{outcome.path.name} {outcome.problem}"
            if outcome.path.is_file():
                warn(f"{outcome} It is left out.")
        else:
            audio[item.id] = outcome
    return replace(
        subset,
        items=[item for item in subset.items if item.id in audio],
        excluded=subset.excluded | faults,
        partial=subset.partial or bool(faults),
        audio=audio,
    )


def _matching(selection: Selection, dataset: Dataset) -> list[Entry]:
    return [
        entry
        for entry in dataset.entries.values()
        if all(entry.facts.get(fact) == value for fact, value in selection.where.items())
    ]


def _take(selection: Selection, dataset: Dataset) -> list[Entry]:
    entries = _matching(selection, dataset)
    groups = sorted({entry.group for entry in entries}, key=digest)
    start, stop = (_boundary(share, len(groups)) for share in selection.share)
    taken = set(groups[start:stop])
    return [entry for entry in entries if entry.group in taken]


def _boundary(share: float, groups: int) -> int:
    """Where to cut. An inner cut leaves a group on either side, so that small copies still run."""
    cut = round(share * groups)
    return cut if share in (0, 1) else max(1, min(cut, groups - 1))
