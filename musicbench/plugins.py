"""Entries for tasks and models, and what packages add in the entry points `musicbench.<kind>`."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoints, distributions
from typing import TypeVar

from musicbench.progress import warn

T = TypeVar("T")


@dataclass(frozen=True)
class TaskEntry:
    scorer: str  # a `Scorer`
    figures: tuple[str, ...]  # each draws a result's predictions against its references
    module: str  # a `Task`, the LightningModule
    default_model: str
    model_figures: str | None = None  # draws more, from the task that has just been tested
    takes_any_label: bool = False  # or only those that it trained on
    teaches: tuple[str, ...] = ()  # other tasks that its loss also trains, if the model has them
    extras: Mapping[str, str] = field(default_factory=dict)  # what else `predict` writes: `Extra`s


@dataclass(frozen=True)
class ModelEntry:
    module: str  # an `nn.Module`, see `musicbench.models`
    tasks: tuple[str, ...]
    about: str
    taught_by: str | Mapping[str, str] | None = None  # a `Task` in place of the usual; or by task
    trains: bool = True  # or it is tested as it comes, and needs no training data


def plugged_in(kind: str, taken: Container[str], expected: type[T]) -> dict[str, T]:
    """Each loaded, or for `str` only named. A broken one is reported and left out."""
    found: dict[str, T] = {}
    for point in _installed().select(group=f"musicbench.{kind}"):
        name = point.name.lower()
        try:
            if name in taken or name in found:
                raise ValueError("its name is taken")
            value = point.value if expected is str else point.load()
            if not isinstance(value, expected):
                raise TypeError(f"it is no {expected.__name__}")
            found[name] = value
        except Exception as error:
            warn(f"The plug-in {point.name} = {point.value} is left out: {error}.")
    return found


@cache
def _installed() -> EntryPoints:
    points = (point for each in distributions() for point in each.entry_points)
    return EntryPoints(dict.fromkeys(points))  # a package may be on the path twice
