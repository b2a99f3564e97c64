"""The contract that every task's scorer keeps."""

import hashlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

import numpy as np

from musicbench.errors import InputError, some
from musicbench.files import digest
from musicbench.formats.form import Form
from musicbench.registry import TASKS, look_up

Reference = TypeVar("Reference")
Prediction = TypeVar("Prediction")

Outcomes = dict[str, np.ndarray]
"""A table of how each item fared: one array `[items]` a column."""


@dataclass(frozen=True)
class Item:
    id: str
    group: str
    reference: Any
    genre: str | None = None


@dataclass(frozen=True)
class Trivial(Generic[Prediction]):
    """A system that hears nothing: it knows the training labels and an item's length in seconds."""

    about: str
    predict: Callable[[float], Prediction]


class Scorer(ABC, Generic[Reference, Prediction]):
    """Scores in two steps, so that resampling repeats only the cheap second one.

    `outcome` judges one item. `summarise` turns the table of outcomes into metrics.
    """

    annotation: str
    """The attribute of a dataset's track that holds the reference."""
    form: Form
    """How its predictions are read, written and shown."""
    headline: tuple[str, ...]
    """The metrics worth a line in a short table."""
    lower_is_better: tuple[str, ...] = ()
    conventions: dict[str, Any]
    """Every choice that moves a number. It is stored with a result and enters its fingerprint."""
    scoring: dict[str, Any] = {}
    """What it was built with, besides its labels."""
    item_metric: str
    """The outcome column that says best how one item fared; higher is better."""
    class_metric: str | None = None
    """What `by_class` gives, if it is not the mean of `item_metric`."""

    def __init__(self, labels: Sequence[str] = ()) -> None:
        if isinstance(labels, int):
            raise InputError("Give the labels' names, not their number.")
        self.labels = tuple(labels)

    @abstractmethod
    def outcome(self, reference: Reference, prediction: Prediction) -> dict[str, float]:
        """One item's row of the outcome table."""

    def summarise(self, outcomes: Outcomes, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Each metric `[resamples]`, where `weights[resample, item]` counts an item's copies.

        NaN marks a resample in which a metric is undefined. By default, the mean of each column.
        """
        return {name: weighted_mean(column, weights) for name, column in outcomes.items()}

    @abstractmethod
    def trivial(self, references: Sequence[Reference]) -> Trivial[Prediction]:
        """The baseline that fits these training references."""

    def joined(self, folds: Sequence[Mapping[str, Prediction]]) -> dict[str, Prediction]:
        """One set of predictions from those of each fold's model."""
        return {item: prediction for fold in folds for item, prediction in fold.items()}

    def length(self, reference: Reference) -> float:
        """The seconds that a trivial prediction must fill, where predictions unfold in time."""
        return 0.0

    def classes_of(self, reference: Reference) -> Collection[str]:
        """The classes that an item is reported under, if the task has classes."""
        return ()

    def facets(self, item: Item) -> dict[str, str | None]:
        """Ways to break the headline metrics down, each with the slice that holds this item."""
        return {}

    def by_class(self, outcomes: Outcomes, references: Sequence[Reference]) -> dict[str, float]:
        scores = defaultdict(list)
        for reference, score in zip(references, outcomes[self.item_metric], strict=True):
            for name in self.classes_of(reference):
                scores[name].append(score)
        return {name: float(np.mean(scores[name])) for name in sorted(scores)}

    def canonical(self, reference: Reference) -> Any:
        """A reference as JSON values that are the same on every machine, for the fingerprint."""
        return reference

    def annotations_hash(self, items: Sequence[Item]) -> str:
        return digest({item.id: [item.group, self.canonical(item.reference)] for item in items})

    def outcomes(
        self, references: Mapping[str, Reference], predictions: Mapping[str, Prediction]
    ) -> Outcomes:
        """Judge every item exactly once, in the order of `references`."""
        if not references:
            raise InputError("There are no items to score.")
        if missing := [item for item in references if item not in predictions]:
            raise InputError(f"There is no prediction for {some(missing)}.")
        if unknown := [item for item in predictions if item not in references]:
            raise InputError(f"There is no reference for {some(unknown)}.")
        rows = [self.outcome(references[item], predictions[item]) for item in references]
        columns = [name for name in rows[0] if all(name in row for row in rows)]
        return {name: np.array([row[name] for row in rows], dtype=float) for name in columns}

    def metrics(self, outcomes: Outcomes) -> dict[str, float]:
        """The metrics with every item counted once."""
        once = np.ones((1, len(next(iter(outcomes.values())))))
        values = self.summarise(outcomes, once)
        return {name: float(value[0]) for name, value in values.items() if not np.isnan(value[0])}


def array_digest(numbers: np.ndarray) -> str:
    """To six decimals, so that the last bits of a parser's arithmetic do not count."""
    return hashlib.sha256(np.nan_to_num(numbers * 1e6).round().astype("<i8").tobytes()).hexdigest()


def weighted_mean(column: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`[resamples]`; NaN where no item has weight."""
    total = weights.sum(axis=1)
    return weights @ column / np.where(total > 0, total, np.nan)


def mean_of_defined(values: np.ndarray) -> np.ndarray:
    """The mean over `[resamples, labels]` of the labels that are not NaN."""
    count = (~np.isnan(values)).sum(axis=1)
    return np.nansum(values, axis=1) / np.where(count > 0, count, np.nan)


def scorer_for(task: str, labels: Sequence[str] = (), **scoring: Any) -> Scorer:
    return resolve_name(look_up("task", task, TASKS).scorer)(labels, **scoring)
