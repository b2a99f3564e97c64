"""The contract that every task's scorer keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

import numpy as np

from musicbench.errors import InputError, some
from musicbench.files import digest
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
    headline: tuple[str, ...]
    """The metrics worth a line in a short table."""
    lower_is_better: tuple[str, ...] = ()
    conventions: dict[str, Any]
    """Every choice that moves a number. It is stored with a result and enters its fingerprint."""
    item_suffix: str | None = None
    """Set where predictions are stored as one file an item, and not as one table."""

    def __init__(self, labels: Sequence[str] = ()) -> None:
        self.labels = tuple(labels)

    @abstractmethod
    def outcome(self, reference: Reference, prediction: Prediction) -> dict[str, float]:
        """One item's row of the outcome table."""

    def summarise(self, outcomes: Outcomes, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Each metric `[resamples]`, where `weights[resample, item]` counts an item's copies.

        NaN marks a resample in which a metric is undefined. By default, the mean of each column.
        """
        return {name: weights @ column / weights.sum(axis=1) for name, column in outcomes.items()}

    @abstractmethod
    def trivial(self, references: Sequence[Reference]) -> Trivial[Prediction]:
        """The baseline that fits these training references."""

    @abstractmethod
    def write(self, predictions: Mapping[str, Prediction], folder: Path) -> None:
        """Store predictions in `folder`, in the field's usual form."""

    @abstractmethod
    def read(self, folder: Path) -> dict[str, Prediction]:
        """Load what `write` stored."""

    @abstractmethod
    def describe(self, prediction: Prediction) -> dict[str, Any]:
        """A prediction in brief, as JSON values."""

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
        return {name: float(value[0]) for name, value in self.summarise(outcomes, once).items()}


def scorer_for(task: str, labels: Sequence[str] = ()) -> Scorer:
    return resolve_name(look_up("task", task, TASKS).scorer)(labels)
