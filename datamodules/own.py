"""A user's own benchmark: a folder of audio, its annotations, and a few lines of TOML."""

import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from musicbench.audio.decode import AUDIO_SUFFIXES
from musicbench.benchmark import Benchmark, Selection, Source, benchmarks, find_benchmark
from musicbench.datamodules.base import Dataset, Entry
from musicbench.errors import BadFile, InputError, each_item, reading, some
from musicbench.files import walk
from musicbench.formats.answers import Answer, find_answers
from musicbench.formats.ids import match_ids, short_ids
from musicbench.formats.text import plain, read_text
from musicbench.registry import DATASETS, TASKS
from musicbench.scoring.scorer import scorer_for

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
        self.answers = find_answers(source.annotations, scorer_for(source.task).form)
        self.size = len(self.answers)
        self.group_unit = "group" if any(each.group for each in self.answers) else "item"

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
        for item, (answer, path) in self._items.items():
            facts = {annotation: references.get(item), "split": self.split_of(answer)}
            yield Entry(item, answer.group or item, {"audio": path}, facts)

    def split_of(self, answer: Answer) -> str | None:
        if answer.split is not None and plain(answer.split) not in SPLIT_WORDS:
            problem = (
                f"puts {answer.name} in the split '{answer.split}', not train, validation or test."
            )
            raise BadFile(self.source.annotations, problem)
        return answer.split and SPLIT_WORDS[plain(answer.split)]

    @cached_property
    def _items(self) -> dict[str, tuple[Answer, Path]]:
        """Ids come from the annotations, so that missing audio moves no other item."""
        names = [answer.name for answer in self.answers]
        audio = [file for file in walk(self.home) if file.suffix.lower() in AUDIO_SUFFIXES]
        audio.sort(key=lambda file: -AUDIO_SUFFIXES.index(file.suffix.lower()))  # the best last
        places = {file.relative_to(self.home).with_suffix("").as_posix(): file for file in audio}
        uses = Counter(Path(place).name for place in places)
        places |= {
            Path(place).name: file for place, file in places.items() if uses[Path(place).name] == 1
        }
        found = [match and places[match] for match in match_ids(names, places)]
        ids = short_ids(names)
        counts = Counter([*ids, *filter(None, found)])
        if repeated := [
            n
            for n, i, f in zip(names, ids, found, strict=True)
            if max(counts[i], counts[f or ""]) > 1
        ]:
            raise BadFile(
                self.source.annotations,
                f"has repeated ids: {some(repeated, 6)}. Keep one row a file.",
            )
        rows = zip(ids, self.answers, found, strict=True)
        return {
            item: (answer, Path(path or self.home / "absent" / Path(answer.name).name))
            for item, answer, path in rows
        }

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
    given = {dataset.split_of(answer) for answer in dataset.answers} - {None}
    if given and (source.folds or not {"train", "test"} <= given) and given != {"test"}:
        need = "Remove that column, or `folds`" if source.folds else "It needs train and test"
        raise BadFile(
            source.annotations, f"has the splits {some(sorted(map(str, given)))}. {need}."
        )
    splits: dict[str, Any]
    if source.folds:
        splits = {"train": [], "validation": [], "test": Selection()}
    elif given:
        splits = {
            name: Selection(where={"split": name}) for name in ("train", "validation", "test")
        }
        if "train" not in given:
            splits |= {"train": [], "validation": []}
        elif "validation" not in given:
            for name, share in (("train", (0, 0.85)), ("validation", (0.85, 1))):
                splits[name] = Selection(where={"split": "train"}, share=share, stratify=True)
    else:
        shares = {"train": (0.1, 0.8), "validation": (0, 0.1), "test": (0.8, 1)}
        splits = {name: Selection(share=share, stratify=True) for name, share in shares.items()}
    scorer = dataset.scorer(source.task)
    unseen = [label for label in scorer.labels if plain(label) in map(plain, source.unseen)]
    if len(unseen) != len(source.unseen):
        raise BadFile(
            path, f"lists as unseen what is none of its labels: {some(scorer.labels, 20)}."
        )
    return Benchmark(
        name=f"{source.task}/{source.name}",
        version=source.folds or 1,  # so that other folds give another fingerprint
        about=f"Defined in {path.name}",
        primary=source.primary or scorer.headline[0],
        source=source,
        unseen=[unseen] if unseen else [],
        **splits,
    )


def _source(path: Path) -> Source:
    """Its paths are taken from where the file lies."""
    with reading(path, "TOML"):
        fields: dict[str, Any] = {"name": path.stem} | tomllib.loads(read_text(path))
    try:
        source = Source(**fields)
    except ValidationError as error:
        first = error.errors()[0]
        example = 'It needs task = "genre", audio = "FOLDER" and annotations = "labels.csv".'
        raise BadFile(path, f"{first['loc'][0]}: {first['msg']}. {example}") from None
    scorer = scorer_for(source.task)
    if source.name in DATASETS or f"{source.task}/{source.name}" in benchmarks():
        raise BadFile(path, f"is named like the built-in {source.name}. Give it another `name`.")
    if source.primary not in (None, *scorer.headline):
        raise BadFile(path, f"primary: choose from {', '.join(scorer.headline)}.")
    if source.unseen and not TASKS[source.task].takes_any_label:
        raise BadFile(path, "unseen: only zero-shot tagging holds labels out.")
    if source.unseen and source.folds:
        raise BadFile(path, "has both `unseen` and `folds`. Keep one.")
    places = {
        name: path.parent / getattr(source, name).expanduser() for name in ("audio", "annotations")
    }
    return source.model_copy(update=places)
