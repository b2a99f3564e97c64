"""Class labels: named in a cell or a file, or as one column of scores a label."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from musicbench.errors import InputError, each_item, some, unknown
from musicbench.formats.form import PREDICTIONS_TABLE, Adopted, Form, Observation
from musicbench.formats.tables import write_table
from musicbench.formats.text import composed, content_lines, number, plain
from musicbench.formats.vocabulary import (
    TICKS,
    Written,
    by_plain_name,
    not_scores,
    numeric_columns,
    tick_columns,
    vocabulary,
)
from musicbench.progress import say, warn

THRESHOLD = 0.5
BOOKKEEPING = ("", "id", "index", "unnamed: 0", "split", "fold")


class Labels(NamedTuple):
    """The labels that a system chose and, if it gives scores, its score for every label.

    A system that gives scores but had none for this item has `{}`.
    """

    chosen: tuple[str, ...]
    scores: dict[str, float] | None = None


class LabelForm(Form[Labels]):
    """Any number of labels an item. From scores alone, those above 0.5 count as chosen."""

    what = "labels"
    columns: tuple[str, ...] = ("labels", "label", "instruments", "instrument")
    separators = r"[;,|\t\n]"
    suffixes = (".labels", ".tags", ".lab")
    namespaces = ("tag_",)
    splits_at_spaces = True

    def from_text(self, text: str) -> Written:
        pieces = re.split(self.separators, "\n".join(content_lines(composed(text))))
        return Written(tuple(filter(None, (piece.strip(" ()[]{}'\"") for piece in pieces))), {})

    def from_row(self, row: Mapping[str, str]) -> Written:
        cell, answer = self.cell(row), self.answer_columns(row)
        others = {k: v for k, v in row.items() if k not in (*BOOKKEEPING, *answer)}
        return Written(None if cell is None else self.from_text(cell).named, others)

    def from_jams(self, observations: Sequence[Observation]) -> Written:
        """Tags that all carry a confidence are scores; of several for one tag, the mean counts."""
        confidences: dict[str, list[Any]] = defaultdict(list)
        for each in observations:
            confidences[composed(each["value"]).lower()].append(each.get("confidence"))
        given = {confidence for each in confidences.values() for confidence in each}
        if len(confidences) < 2 or None in given or given == {1}:
            return Written(tuple(confidences), {})
        return Written(None, {tag: str(fmean(each)) for tag, each in confidences.items()})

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

    def check_labels(self, labels: Sequence[str]) -> None:
        reserved = {*BOOKKEEPING, "group", *self.answer_columns(labels)}
        if taken := [label for label in labels if label in reserved]:
            raise InputError(
                f"The label {some(taken)} also names a column of predictions. Rename it."
            )

    def settle(self, answers: Mapping[str, Written], labels: Sequence[str]) -> dict[str, Labels]:
        return self._settle(answers, by_plain_name(labels), labels)

    def adopt(
        self, references: Mapping[str, Written], predictions: Mapping[str, Written]
    ) -> Adopted:
        """The labels are the references', and any others that the system chose."""
        columns = tick_columns(references.values(), self.columns[0])
        scored = numeric_columns(predictions.values())
        spellings = vocabulary(
            references.values(), predictions.values(), columns, scored, self.splits_at_spaces
        )
        true = each_item(references, lambda each: self._true(each, spellings, columns))
        ours = sorted({*(label for each in true.values() for label in each), *columns})
        for name in not_scores(scored, ours):
            say(f"The predictions' column '{name}' is not taken for a label.")
            spellings.pop(plain(name), None)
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
                f"Give one score column a label, or a column `{self.columns[0]}` alone. "
                f"Their columns: {some(names) or 'none'}."
            )

        given = {each.cells.get(name, "").lower() for each in answers.values() for name in columns}
        are_ticks = given <= TICKS.keys()

        def settle_one(written: Written) -> Labels:
            # A JAMS file names only the tags that it has a score for.
            cells = {label: written.cells.get(name, "0").lower() for name, label in columns.items()}
            scores: dict[str, float] = {}
            if written.cells and any(cells.values()):
                scores = {k: TICKS[v] if are_ticks else number(v) for k, v in cells.items()}
            chosen = self._decide(written.named, scores, spellings)
            return Labels(chosen, scores if columns else None)

        return self._without_mere_ticks(each_item(answers, settle_one))

    def _decide(
        self, named: Sequence[str] | None, scores: Mapping[str, float], spellings: Mapping[str, str]
    ) -> tuple[str, ...]:
        return self._choose(scores) if named is None else self._resolve(named, spellings)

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
        return tuple(sorted(name for name in columns if TICKS[written.cells[name].lower()]))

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


class OneLabelForm(LabelForm):
    """One label an item. From scores alone, the highest."""

    columns = ("label", "labels", "genre", "class")
    separators = r"[;\n]"
    splits_at_spaces = False

    def describe(self, value: Labels) -> dict[str, Any]:
        return {"label": next(iter(value.chosen), None), "scores": value.scores}

    def _choose(self, scores: Mapping[str, float]) -> tuple[str, ...]:
        """A tie chooses nothing, or the order of the columns would decide."""
        highest = max(scores.values(), default=0)
        best = tuple(label for label in scores if scores[label] == highest)
        return best if len(best) == 1 else ()

    def _resolve(self, named: Sequence[str], spellings: Mapping[str, str]) -> tuple[str, ...]:
        return _at_most_one(super()._resolve(named, spellings))

    def _decide(
        self, named: Sequence[str] | None, scores: Mapping[str, float], spellings: Mapping[str, str]
    ) -> tuple[str, ...]:
        chosen = super()._decide(named, scores, spellings)
        if chosen and scores and scores.get(chosen[0]) != max(scores.values()):
            raise ValueError(
                "its label is not its highest score, so may be the truth; keep only one"
            )
        return chosen

    def lacks_annotation(self, reference: Written) -> bool:
        return reference.named == ()

    def _as_reference(self, true: tuple[str, ...]) -> str:
        if not true:
            raise ValueError("its reference has no label")
        return _at_most_one(true)[0]


class RankingForm(LabelForm):
    """A score of any scale for every label. Nothing is chosen."""

    columns = ("labels", "label", "tags", "tag", "genre")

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
