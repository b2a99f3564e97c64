"""What a result keeps so that it can be compared later: item outcomes, and resampled scores."""

import csv
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from musicbench.errors import BadFile, reading
from musicbench.formats.form import Form
from musicbench.formats.tables import unguard, write_table
from musicbench.results.record import RECORD_FILE, Result
from musicbench.scoring.bootstrap import RESAMPLES, Resampled, resample
from musicbench.scoring.scorer import Item, Outcomes, Scorer, scorer_for

OUTCOMES_FILE, DRAWS_FILE = "outcomes.csv", "resamples.npz"
TEXT_COLUMNS = ("id", "group", "reference", "prediction")


def save_outcomes(
    path: Path,
    items: Sequence[Item],
    predictions: Mapping[str, Any],
    outcomes: Outcomes,
    form: Form,
) -> None:
    numbers = {name: column.tolist() for name, column in outcomes.items()}
    rows = []
    for index, item in enumerate(items):
        text = item.id, item.group, form.brief(item.reference), form.brief(predictions[item.id])
        row = dict(zip(TEXT_COLUMNS, text, strict=True))
        rows.append(row | {name: column[index] for name, column in numbers.items()})
    write_table(path, rows)


def save_draws(folder: Path, primary: Resampled, marks: np.ndarray) -> None:
    """What a paired test of the primary metric needs, so that a leaderboard resamples nothing."""
    np.savez_compressed(folder / DRAWS_FILE, value=primary.value, draws=primary.draws, marks=marks)


def group_marks(outcomes: Outcomes, groups: Sequence[str], metric: str) -> np.ndarray:
    """A checksum of each group's outcomes. Where two systems' are equal, so is their `metric`."""
    table = np.column_stack([outcomes[metric]] if metric in outcomes else list(outcomes.values()))
    marks = dict.fromkeys(sorted(groups), 0)
    for group, row in zip(groups, table.astype("<f4"), strict=True):
        marks[group] = zlib.crc32(row.tobytes(), marks[group])
    return np.array(list(marks.values()), dtype=np.uint32)


class Evidence:
    """A stored result. Its files are read when they are needed."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.result = folder, Result.load(folder)
        self._verified = False

    @cached_property
    def scorer(self) -> Scorer:
        return scorer_for(self.result.task, self.result.labels, **self.result.scoring)

    @property
    def place(self) -> str:
        """Its folder, short of the benchmark's part."""
        return self.folder.as_posix().removesuffix(f"/{self.result.benchmark}")

    def text(self, column: str) -> list[str]:
        return [unguard(cell) for cell in self._columns[column]]

    @property
    def item_scores(self) -> np.ndarray:
        return self._numbers(self.scorer.item_metric)

    @cached_property
    def outcomes(self) -> Outcomes:
        return {name: self._numbers(name) for name in self._columns if name not in TEXT_COLUMNS}

    def resampled(self, metric: str) -> Resampled:
        """Pairs with that of any result with the same fingerprint."""
        if metric == self.result.primary and self._stored:
            return Resampled(self.result.score.value, self._stored["draws"])
        return self._all_resampled[metric]

    def marks(self, metric: str) -> np.ndarray:
        if metric == self.result.primary and self._stored:
            return self._stored["marks"]
        return group_marks(self.outcomes, self.text("group"), metric)

    def verify(self) -> None:
        """Refuse a result whose files disagree: one of them was edited, or is another result's."""
        if self._verified:
            return
        with reading(self.folder / OUTCOMES_FILE, "this result's outcomes"):
            found = self.scorer.metrics(self.outcomes)
        for name, stored in self.result.metrics.items():
            if not np.isclose(found.get(name, np.nan), stored.value):
                problem = (
                    f"gives {name} as {stored.value:.4f}, which {OUTCOMES_FILE} does not bear out."
                )
                raise BadFile(self.folder / RECORD_FILE, problem)
        self._verified = True

    def forget(self) -> None:
        """Free the table: a leaderboard goes through a thousand."""
        vars(self).pop("_columns", None)

    @cached_property
    def _stored(self) -> dict[str, np.ndarray]:
        if not (path := self.folder / DRAWS_FILE).exists():
            self.verify()
            return {}
        with reading(path, "resampled scores"), np.load(path) as arrays:
            if arrays["value"] != self.result.score.value:
                problem = f"gives a {self.result.primary} that {DRAWS_FILE} does not bear out."
                raise BadFile(self.folder / RECORD_FILE, problem)
            sizes = {"draws": RESAMPLES, "marks": self.result.groups}
            return {name: arrays[name].reshape(size) for name, size in sizes.items()}

    @cached_property
    def _all_resampled(self) -> dict[str, Resampled]:
        return resample(partial(self.scorer.summarise, self.outcomes), self.text("group"))

    @cached_property
    def _columns(self) -> dict[str, tuple[str, ...]]:
        path = self.folder / OUTCOMES_FILE
        with reading(path, "outcomes"), path.open(encoding="utf-8-sig", newline="") as stream:
            header, *rows = filter(any, csv.reader(stream))
            columns = dict(zip(header, zip(*rows, strict=True), strict=True))
        lacking = {*TEXT_COLUMNS, self.scorer.item_metric}.difference(header)
        if len(rows) != self.result.items or lacking:
            raise BadFile(path, f"does not hold the outcomes of {self.result.items} items.")
        return columns

    def _numbers(self, column: str) -> np.ndarray:
        with reading(self.folder / OUTCOMES_FILE, "outcomes"):
            return np.array(self._columns[column], dtype=float)
