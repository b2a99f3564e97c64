"""What users add: by files in `MUSICBENCH_PLUGINS`, or by the entry points `musicbench.<kind>`."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoints, distributions
from pathlib import Path
from typing import Any, TypeVar

from musicbench.entries import Declaration, declared_in
from musicbench.entries import ModelEntry as ModelEntry
from musicbench.entries import TaskEntry as TaskEntry
from musicbench.progress import warn
from musicbench.user_code import cached_by_plug_ins, plug_in_files, plug_in_module

T = TypeVar("T")


def plugged_in(kind: str, taken: Container[str], expected: type[T]) -> dict[str, T]:
    """Each loaded, or for `str` only named. A broken one is reported and left out."""
    found: dict[str, T] = {}

    def admit(name: str, value: Any) -> None:
        if name in taken or name in found:
            raise ValueError("its name is taken")
        if not isinstance(value, expected):
            raise TypeError(f"it is no {expected.__name__}")
        found[name] = value

    for file, declarations in _named_files().items():
        if kind == "suites" and file.suffix == ".toml":
            with left_out_if_broken(file):
                admit(file.stem.lower(), file)
        for each in (each for each in declarations if each.kind == kind):
            with left_out_if_broken(f"{file}:{each.class_name}"):
                admit(each.name, each.entry)
    for point in _installed().select(group=f"musicbench.{kind}"):
        with left_out_if_broken(f"{point.name} = {point.value}"):
            admit(point.name.lower(), point.value if expected is str else point.load())
    return found


@contextmanager
def left_out_if_broken(plug_in: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warn(f"The plug-in {plug_in} is left out: {str(error).rstrip('.')}.")


@cached_by_plug_ins
def _named_files() -> dict[Path, list[Declaration]]:
    found: dict[Path, list[Declaration]] = {}
    for file in plug_in_files():
        with left_out_if_broken(file):
            if file.suffix not in (".py", ".toml") or not file.is_file():
                raise ValueError("there is no such .py or .toml file")
            found[file] = _declarations(file) if file.suffix == ".py" else []
    return found


def _declarations(file: Path) -> list[Declaration]:
    if not (found := list(declared_in(file, plug_in_module(file)))):
        raise ValueError("none of its classes states a `name`")
    return found


@cache
def _installed() -> EntryPoints:
    points = (point for each in distributions() for point in each.entry_points)
    return EntryPoints(dict.fromkeys(points))  # a package may be on the path twice
