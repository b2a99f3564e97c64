"""A user's own benchmark: a folder of audio, its annotations, and a few lines of TOML."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from musicbench.audio.decode import AUDIO_SUFFIXES
from musicbench.benchmark import SPLITS, Benchmark, Selection, Source, benchmarks, find_benchmark
from musicbench.datamodules.base import Dataset, Entry
from musicbench.errors import BadFile, InputError, each_item, reading, some, unknown
from musicbench.files import walk
from musicbench.formats.answers import ID_COLUMNS, Answer, find_answers
from musicbench.formats.ids import match_files, short_ids
from musicbench.formats.text import composed, plain, read_text
from musicbench.registry import DATASETS, TASKS
from musicbench.scoring.scorer import scorer_for

FILE_COLUMNS = "path", "filepath", "file", "filename", "audio", *ID_COLUMNS
GROUP_COLUMNS, SPLIT_COLUMNS = ["artist"], ["split", "subset", "set", "partition"]
SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class OwnDataset(Dataset):
    about = licence = bibtex = ""

    def __init__(self, source: Source) -> None:
        self.source, self.name = source, source.name
        super().__init__(source.audio)
        self.answers = find_answers(source.annotations, scorer_for(source.task).form, FILE_COLUMNS)
        self.size = len(self.answers)
        self.groups = [
            plain((cell if source.group and cell is not None else answer.group or cell) or "")
            or None
            for answer, cell in zip(self.answers, self._column("group", GROUP_COLUMNS), strict=True)
        ]
        self.splits = list(map(self._split, self.answers, self._column("split", SPLIT_COLUMNS)))
        self.group_unit = "group" if any(self.groups) else "item"

    @property
    def family(self) -> str:
        return self.name

    @property
    def how_to_get(self) -> str:
        return f"Check that {self.source.annotations} names audio files in {self.source.audio}."

    @cached_property
    def labels(self) -> dict[str, tuple[str, ...]]:  # type: ignore[override]
        return {scorer_for(self.source.task).annotation: self._references[0]}

    def scan(self, files: Sequence[Path]) -> Iterator[Entry]:
        annotation, references = scorer_for(self.source.task).annotation, self._references[1]
        rows = zip(self._items.items(), self.groups, self.splits, strict=True)
        for (item, (_, path)), group, split in rows:
            facts = {annotation: references.get(item), "split": split}
            yield Entry(item, group or item, {"audio": path}, facts)

    def _column(self, role: str, usual: Sequence[str]) -> list[str | None]:
        header, chosen = self.answers[0].cells, getattr(self.source, role)
        names = [name for name in header if plain(name) in ([plain(chosen)] if chosen else usual)]
        if len(names) > 1 or (chosen and not names and chosen != role):
            problem = f"has {len(names)} columns for the {role}. Name one in the TOML's `{role}`."
            raise BadFile(self.source.annotations, problem)
        return [answer.cells[names[0]] if names else None for answer in self.answers]

    def _split(self, answer: Answer, cell: str | None) -> str | None:
        if cell is not None and plain(cell) not in SPLIT_WORDS:
            problem = f"puts {answer.name} in the split '{cell}', not train, validation or test."
            raise BadFile(self.source.annotations, problem)
        return cell and SPLIT_WORDS[plain(cell)]

    @cached_property
    def _items(self) -> dict[str, tuple[Answer, Path]]:
        """Ids come from the annotations, so that missing audio moves no other item."""
        names, items, taken = [answer.name for answer in self.answers], {}, set()
        audio = [file for file in walk(self.home) if file.suffix.lower() in AUDIO_SUFFIXES]
        audio.sort(key=lambda file: AUDIO_SUFFIXES.index(file.suffix.lower()))
        found = match_files(names, [file.relative_to(self.home).as_posix() for file in audio])
        for item, answer, files in zip(short_ids(names), self.answers, found, strict=True):
            if len({Path(file).with_suffix("") for file in files}) > 1:
                problem = f"names {answer.name}, which may be {some(files, 3)}. Give its folder."
                raise BadFile(self.source.annotations, problem)
            path = self.home / (files[0] if files else Path("absent", item))
            if item in items or path in taken:
                problem = f"has repeated ids, such as {answer.name}. Keep one row a file."
                raise BadFile(self.source.annotations, problem)
            items[item] = answer, path
            taken.add(path)
        return items

    @cached_property
    def _references(self) -> tuple[tuple[str, ...], dict[str, Any]]:
        form = scorer_for(self.source.task).form
        try:
            values = each_item(self._items, lambda each: each[0].load())
            labels, references, _ = form.adopt(
                {i: v for i, v in values.items() if not form.lacks_annotation(v)}, {}
            )
        except BadFile:
            raise
        except InputError as error:
            raise BadFile(self.source.annotations, str(error)) from None
        return labels, references


def is_own(target: str) -> bool:
    return target.strip().lower().endswith(".toml")


def named_benchmark(target: str) -> Benchmark:
    """One of ours by name, or a user's by the path of its TOML file."""
    if not is_own(target):
        return find_benchmark(target.strip().lower())
    path = Path(target.strip()).expanduser()
    source = _source(path)
    dataset = OwnDataset(source)
    scorer, sizes = dataset.scorer(source.task), Counter(filter(None, dataset.splits))
    unseen = [label for label in scorer.labels if plain(label) in map(plain, source.unseen)]
    if len(unseen) != len(source.unseen):
        raise BadFile(
            path, f"lists as unseen what is none of its labels: {some(scorer.labels, 20)}."
        )
    if sizes and (source.folds or "test" not in sizes):
        remedy = "Remove that column, or `folds`" if source.folds else "None of them tests"
        raise BadFile(source.annotations, f"has the splits {some(sorted(sizes))}. {remedy}.")
    if "fold" in dataset.answers[0].cells and not (sizes or source.folds):
        raise BadFile(
            source.annotations,
            "has a column `fold`, which is not used. Set `folds`, or give a `split`.",
        )
    splits = _splits(source, sizes)
    sides = {
        (g, s == "test") for g, s in zip(dataset.groups, dataset.splits, strict=True) if g and s
    }
    return Benchmark(
        name=f"{source.task}/{source.name}",
        version=source.folds or 1,  # so that other folds give another fingerprint
        about=f"Defined in {path.name}",
        primary=source.primary or scorer.headline[0],
        source=source,
        leaky=len(sides) > len({group for group, _ in sides}),
        unseen=[unseen] if unseen else [],
        **splits,
    )


def _splits(source: Source, sizes: Mapping[str, int]) -> dict[str, Any]:
    """`sizes` counts the rows of each split that the user's table gives."""

    def part(split: str | None, start: float = 0, stop: float = 1, tracks: str = "AB") -> Selection:
        where: Any = {"split": split} if split else {}
        size = sizes.get(split or "")
        return Selection(where=where, items=size, share=(start, stop), stratify=True, tracks=tracks)

    holds_nothing_out = TASKS[source.task].takes_any_label and not source.unseen
    if source.folds or holds_nothing_out or (sizes and "train" not in sizes):
        parts: list[Any] = [[], [], part("test" if sizes else None, tracks="ABC")]
    elif "validation" in sizes:
        parts = [part("train"), part("validation"), part("test", tracks="ABC")]
    elif sizes:
        parts = [part("train", 0, 0.85), part("train", 0.85, 1), part("test", tracks="ABC")]
    else:
        parts = [part(None, 0.1, 0.8), part(None, 0, 0.1), part(None, 0.8, 1, "ABC")]
    return dict(zip(SPLITS, parts, strict=True))


def _source(path: Path) -> Source:
    """Its paths are taken from where the file lies."""
    # `My songs (2024).toml` is `my-songs-2024`.
    name = re.sub(r"[^\w\s.-]+", " ", composed(path.stem)).lstrip(" .-")
    with reading(path, "TOML; a path needs quotes, and / in place of \\"):
        fields: dict[str, Any] = {"name": name} | tomllib.loads(read_text(path))
    try:
        source = Source(**fields)
    except ValidationError as error:
        raise BadFile(path, _fault_in(error)) from None
    scorer = scorer_for(source.task)
    if source.name in DATASETS or f"{source.task}/{source.name}" in benchmarks():
        raise BadFile(path, f"is named like the built-in {source.name}. Give it another `name`.")
    if source.primary not in (None, *scorer.headline):
        raise BadFile(path, f"primary: choose from {', '.join(scorer.headline)}.")
    if source.unseen and not TASKS[source.task].takes_any_label:
        raise BadFile(path, "unseen: only zero-shot tagging holds labels out.")
    if source.folds and TASKS[source.task].takes_any_label:
        raise BadFile(path, "folds: zero-shot tagging takes a list of `unseen` labels instead.")
    places = {
        key: path.parent / getattr(source, key).expanduser() for key in ("audio", "annotations")
    }
    return source.model_copy(update=places)


def _fault_in(error: ValidationError) -> str:
    first = error.errors()[0]
    key, problem = str(first["loc"][0]), first["msg"]
    if first["type"] == "extra_forbidden":
        return str(unknown("key", key, Source.model_fields))
    if first["type"] == "string_pattern_mismatch":
        return f"{key}: '{first['input']}' may hold only letters, digits, spaces, '.', '-' and '_'."
    example = ' It needs task = "genre", audio = "FOLDER" and annotations = "labels.csv".'
    return f"{key}: {problem}.{example if first['type'] == 'missing' else ''}"
