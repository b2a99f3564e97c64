"""Class labels: named in a cell or a file, or as one column of scores a label."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from musicbench.errors import InputError, each_item, some, unknown
from musicbench.formats.form import PREDICTIONS_TABLE, Adopted, Form, Observation
from musicbench.formats.tables import write_table
from musicbench.formats.text import content_lines, number, plain
from musicbench.progress import warn

THRESHOLD = 0.5
NOT_LABELS = {"", "index", "unnamed: 0", "split", "fold", "duration", "confidence", "score"}


class Labels(NamedTuple):
    """The labels that a system chose and, if it gives scores, its score for every label.

    A system that gives scores but had none for this item has `{}`.
    """

    chosen: tuple[str, ...]
    scores: dict[str, float] | None = None


class Written(NamedTuple):
    """An item as its file has it. What is a label depends on the other items."""

    named: tuple[str, ...] | None
    cells: dict[str, str]


class LabelForm(Form[Labels]):
    """Any number of labels an item. From scores alone, those above 0.5 count as chosen."""

    what = "labels"
    columns: tuple[str, ...] = (
        "labels",
        "label",
        "instruments",
        "instrument",
        "tags",
        "tag",
        "genre",
    )
    suffixes = (".labels", ".tags", ".lab")
    namespaces = ("tag_",)
    splits_at_spaces = True

    def from_text(self, text: str) -> Written:
        pieces = re.split(r"[;,|\t\n]", "\n".join(content_lines(text)))
        return Written(tuple(filter(None, (piece.strip(" []{}'\"") for piece in pieces))), {})

    def from_row(self, row: Mapping[str, str]) -> Written:
        cell = self.cell(row)
        others = {k: v for k, v in row.items() if k not in NOT_LABELS and k not in self.columns}
        return Written(None if cell is None else self.from_text(cell).named, others)

    def from_jams(self, observations: Sequence[Observation]) -> Written:
        """Tags that all carry a confidence are scores."""
        if all(isinstance(each.get("confidence"), int | float) for each in observations):
            scores = {each["value"].lower(): str(each["confidence"]) for each in observations}
            if any(float(score) != 1 for score in scores.values()):
                return Written(None, scores)
        return Written(tuple(each["value"] for each in observations), {})

    def is_empty(self, value: Labels) -> bool:
        return not value.chosen and not value.scores

    def describe(self, value: Labels) -> dict[str, Any]:
        return {"labels": list(value.chosen), "scores": value.scores}

    def brief(self, value: Labels | Collection[str]) -> str:
        if isinstance(value, Labels):
            scores = value.scores or {}
            value = value.chosen or sorted(scores, key=lambda label: -scores[label])[:3]
        return value if isinstance(value, str) else ", ".join(value) or "none"

    def write(self, values: Mapping[str, Labels], folder: Path) -> None:
        rows = [
            {"id": item, self.columns[0]: ";".join(labels.chosen), **(labels.scores or {})}
            for item, labels in values.items()
        ]
        write_table(folder / PREDICTIONS_TABLE, rows)

    def settle(self, answers: Mapping[str, Written], labels: Sequence[str]) -> dict[str, Labels]:
        return self._settle(answers, _spellings(labels), labels)

    def adopt(
        self, references: Mapping[str, Written], predictions: Mapping[str, Written]
    ) -> Adopted:
        """The labels are the references', and any others that the system chose."""
        listed = any(each.named is not None for each in references.values())
        columns = [] if listed else _numeric_columns(references.values())
        both = references.values(), predictions.values()
        spellings = self._vocabulary(both, [*columns, *_numeric_columns(predictions.values())])
        true = each_item(references, lambda each: self._true(each, spellings, columns))
        ours = sorted({*(label for each in true.values() for label in each), *columns})
        settled = self._settle(predictions, spellings, ours)
        if others := sorted(
            {label for each in settled.values() for label in each.chosen} - {*ours}
        ):
            warn(f"No reference has the predicted labels {some(others)}. They count as wrong.")
        known = each_item(true, self._as_reference)
        return Adopted((*ours, *others), known, settled)

    def lacks_annotation(self, reference: Written) -> bool:
        return False  # an item may truly have none of the labels

    def _as_reference(self, true: tuple[str, ...]) -> Any:
        return true

    def _choose(self, scores: Mapping[str, float]) -> tuple[str, ...]:
        if not all(0 <= score <= 1 for score in scores.values()):
            raise ValueError(
                "scores outside 0 to 1 need a column `labels` that says which are chosen"
            )
        return tuple(label for label, score in scores.items() if score > THRESHOLD)

    def _settle(
        self, answers: Mapping[str, Written], spellings: Mapping[str, str], needed: Sequence[str]
    ) -> dict[str, Labels]:
        names = dict.fromkeys(name for each in answers.values() for name in each.cells)
        columns = {name: spellings[plain(name)] for name in names if plain(name) in spellings}
        lacking = [label for label in needed if label not in columns.values()]
        if len(lacking) == len(needed) and all(e.named is not None for e in answers.values()):
            columns = {}  # bare labels; any other columns are the user's notes
        elif lacking:
            raise InputError(
                f"The predictions have no scores for {some(lacking)}. "
                f"Give one score column a label, or a column `{self.columns[0]}` alone."
            )

        def settle_one(written: Written) -> Labels:
            cells = {label: written.cells.get(name, "") for name, label in columns.items()}
            scores = {k: number(v) for k, v in cells.items()} if any(cells.values()) else {}
            named = written.named
            chosen = self._choose(scores) if named is None else self._resolve(named, spellings)
            return Labels(chosen, scores if columns else None)

        return self._without_mere_ticks(each_item(answers, settle_one))

    def _without_mere_ticks(self, settled: dict[str, Labels]) -> dict[str, Labels]:
        """Columns of only 0 and 1 say which labels were chosen, and rank nothing."""
        if all({*(each.scores or {}).values()} <= {0, 1} for each in settled.values()):
            return {item: Labels(each.chosen) for item, each in settled.items()}
        return settled

    def _true(
        self, written: Written, spellings: Mapping[str, str], columns: Sequence[str]
    ) -> tuple[str, ...]:
        if written.named is not None:
            return tuple(sorted(self._resolve(written.named, spellings)))
        ticks = {name: _tick(written.cells.get(name, "")) for name in columns}
        if not ticks or not {*ticks.values()} <= {0, 1}:
            raise ValueError(
                f"a reference needs a column `{self.columns[0]}`, or 0 or 1 for each label"
            )
        return tuple(sorted(name for name, tick in ticks.items() if tick))

    def _resolve(self, named: Sequence[str], spellings: Mapping[str, str]) -> tuple[str, ...]:
        words = []
        for name in named:
            parts = (
                name.split() if self.splits_at_spaces and plain(name) not in spellings else [name]
            )
            if not all(plain(part) in spellings for part in parts):
                raise ValueError(str(unknown("label", name, spellings.values())).rstrip("."))
            words += parts
        return tuple(dict.fromkeys(spellings[plain(word)] for word in words))

    def _vocabulary(
        self, files: Sequence[Collection[Written]], columns: Sequence[str]
    ) -> dict[str, str]:
        """Every label in use. Whether `gel voi` is one or two depends on what else is there."""
        certain: set[str] = set()
        unclear: set[str] = set()
        for written in files:
            has_separators = any(len(each.named or ()) > 1 for each in written)
            for name in (name.lower() for each in written for name in each.named or ()):
                is_one = " " not in name or has_separators or not self.splits_at_spaces
                (certain if is_one else unclear).add(name)
        spellings = _spellings([*columns, *sorted(certain)])
        for name in sorted(unclear):
            if plain(name) not in spellings and not all(
                plain(w) in spellings for w in name.split()
            ):
                raise InputError(
                    f"'{name}' may be one label or several. Separate labels with semicolons, and "
                    "join the words of one label with hyphens."
                )
        return spellings


class OneLabelForm(LabelForm):
    """One label an item. From scores alone, the highest."""

    columns = ("label", "labels", "genre", "class", "prediction")
    splits_at_spaces = False

    def describe(self, value: Labels) -> dict[str, Any]:
        return {"label": next(iter(value.chosen), None), "scores": value.scores}

    def _choose(self, scores: Mapping[str, float]) -> tuple[str, ...]:
        """A tie chooses nothing, or the order of the columns would decide."""
        best = tuple(label for label in scores if scores[label] == max(scores.values()))
        return best if len(best) == 1 else ()

    def _resolve(self, named: Sequence[str], spellings: Mapping[str, str]) -> tuple[str, ...]:
        return _at_most_one(super()._resolve(named, spellings))

    def lacks_annotation(self, reference: Written) -> bool:
        return reference.named == ()

    def _as_reference(self, true: tuple[str, ...]) -> str:
        if not true:
            raise ValueError("its reference has no label")
        return _at_most_one(true)[0]


class RankingForm(LabelForm):
    """A score of any scale for every label. Nothing is chosen."""

    def _choose(self, scores: Mapping[str, float]) -> tuple[str, ...]:
        return ()

    def _without_mere_ticks(self, settled: dict[str, Labels]) -> dict[str, Labels]:
        if any(each.scores is None for each in settled.values()):
            raise InputError("This task ranks labels: give a table with one score column a label.")
        return {item: Labels((), each.scores) for item, each in settled.items()}


def _at_most_one(labels: tuple[str, ...]) -> tuple[str, ...]:
    if len(labels) > 1:
        raise ValueError(f"it has the labels {some(labels)}, and may have one")
    return labels


def _spellings(labels: Iterable[str]) -> dict[str, str]:
    """From a label's plain form to its first spelling."""
    return {plain(label): label for label in reversed(list(labels))}


def _tick(cell: str) -> float:
    return {"true": 1, "false": 0, "": 0}[cell.lower()] if _is_flag(cell) else number(cell)


def _is_flag(cell: str) -> bool:
    return cell.lower() in ("true", "false", "")


def _numeric_columns(written: Iterable[Written]) -> list[str]:
    cells = [(name, cell) for each in written for name, cell in each.cells.items() if cell]
    numeric = (name for name, cell in cells if _is_flag(cell) or re.fullmatch(r"[-+\d.,eE]+", cell))
    return list(dict.fromkeys(numeric))
