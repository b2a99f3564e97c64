"""The contract of a kind of answer: how it is read, written and shown."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from musicbench.errors import reading
from musicbench.formats.tables import write_table
from musicbench.formats.text import plain, read_text

PREDICTIONS_TABLE, PREDICTIONS_FOLDER = "predictions.csv", "predictions"
TIMELINE_TABLE = ".timeline.csv"  # after an id: the answer over time, which is not scored

Value = TypeVar("Value")
Observation = dict[str, Any]
"""From a JAMS file: `time`, `duration`, `value`, `confidence`, and its annotation's `namespace`."""


class Adopted(NamedTuple):
    """A user's own annotations and the predictions for them, ready to score."""

    labels: tuple[str, ...]
    references: dict[str, Any]
    predictions: dict[str, Any]


class Form(ABC, Generic[Value]):
    """The `from_` methods raise `ValueError` with the problem. Callers add file and item."""

    what: str
    """For messages: "a tempo"."""
    columns: tuple[str, ...] = ()
    """Names for the table column that holds the answer, ours first. Empty if no table can."""
    suffixes: tuple[str, ...]
    """Of files that hold one item's answer, besides `.txt` and `.jams`."""
    item_suffix: str | None = None
    """Set where we store one file an item, and not one table."""
    namespaces: tuple[str, ...]
    """The JAMS namespaces, or their beginnings, that hold this kind of answer."""
    joins_annotations = False
    """Whether several annotations in one JAMS file are parts of one answer, not rivals."""

    @abstractmethod
    def from_text(self, text: str) -> Any:
        """From a text file's content, or a table's cell."""

    @abstractmethod
    def from_jams(self, observations: Sequence[Observation]) -> Any: ...

    @abstractmethod
    def is_empty(self, value: Value) -> bool: ...

    @abstractmethod
    def describe(self, value: Value) -> dict[str, Any]:
        """In brief, as JSON values. The first is the answer itself."""

    def from_row(self, row: Mapping[str, str]) -> Any:
        if (cell := self.cell(row)) is None:
            raise ValueError(f"the table has no column named {' or '.join(self.columns)}")
        return self.from_text(cell)

    def from_file(self, path: Path) -> Any:
        if path.suffix.lower() != ".jams":
            return self.from_text(read_text(path))
        annotations = json.loads(read_text(path))["annotations"]
        ours = [each for each in annotations if each["namespace"].startswith(self.namespaces)]
        if not ours or (len(ours) > 1 and not self.joins_annotations):
            kinds = " or ".join(self.namespaces)
            raise ValueError(f"it has {len(ours)} annotations of the kind {kinds}, and needs one")
        return self.from_jams([each for annotation in ours for each in _observations(annotation)])

    def cell(self, row: Mapping[str, str]) -> str | None:
        """The row's answer, if the table has a column for it."""
        match self.answer_columns(row):
            case []:
                return None
            case [name]:
                return row[name]
            case names:  # one is often the truth, and would score perfectly
                raise ValueError(
                    f"the columns {' and '.join(names)} may each hold the answer; keep one"
                )

    def answer_columns(self, header: Iterable[str]) -> list[str]:
        return _answer_columns(tuple(header), self.columns)

    def read(self, path: Path) -> Any:
        """One item's file. Raises `BadFile`."""
        with reading(path, self.what):
            return self.from_file(path) if path.stat().st_size else self.from_text("")

    def read_reference(self, path: Path) -> Value:
        """A dataset's annotation file, which has no business being empty."""
        with reading(path, self.what):
            if self.is_empty(value := self.from_file(path)):
                raise ValueError("it is empty")
        return value

    def settle(self, answers: Mapping[str, Any], labels: Sequence[str]) -> dict[str, Value]:
        """Finish what needs a view of all items, or the benchmark's labels."""
        return dict(answers)

    def check_labels(self, labels: Sequence[str]) -> None:
        """Refuse labels that could not be written and read back."""

    def lacks_annotation(self, reference: Any) -> bool:
        """Whether one of the user's own references says nothing, so that its item cannot count."""
        return self.is_empty(reference)

    def adopt(self, references: Mapping[str, Any], predictions: Mapping[str, Any]) -> Adopted:
        return Adopted((), dict(references), dict(predictions))

    def write(self, values: Mapping[str, Value], folder: Path) -> None:
        rows = [{"id": item} | self.describe(value) for item, value in values.items()]
        write_table(folder / PREDICTIONS_TABLE, rows)

    def brief(self, value: Any) -> str:
        """A prediction or a reference in a few words."""
        return str(next(iter(self.describe(value).values())) or "none")


@lru_cache(maxsize=16)  # every row of a table asks
def _answer_columns(header: tuple[str, ...], columns: tuple[str, ...]) -> list[str]:
    kinds = "|".join(map(plain, columns))
    answer = re.compile(rf"y?(pred(icted|ictions?)?|est(imated?)?)({kinds})?|({kinds})(pred|\d)?")
    return [name for name in header if answer.fullmatch(plain(name))]


def _observations(annotation: dict[str, Any]) -> list[Observation]:
    data = annotation["data"]
    if isinstance(data, dict):  # the dense layout: one list a field
        data = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    return [each | {"namespace": annotation["namespace"]} for each in data]
