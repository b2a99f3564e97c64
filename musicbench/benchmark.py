"""Benchmarks and suites. They are data, kept in `benchmarks/suites/*.toml`."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from musicbench.errors import unknown

SUITES = Path(__file__).parent / "suites"
WHOLE_DATASET = "@all"

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")


class Definition(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Selection(Definition):
    """Which of a dataset's tracks make one split."""

    where: dict[str, str | bool] = {}
    """Facts that a track must have, such as `split = "test"`."""
    items: int | None = None
    """How many tracks match `where` in the whole release, if not all do. Fewer means "partial"."""
    share: tuple[float, float] = (0.0, 1.0)
    """The slice of the matching groups to take, in an order fixed by their names' hashes."""


class Benchmark(Definition):
    """A protocol: what trains, validates and tests, and which metric ranks."""

    name: str
    """`task/dataset`, or `task/dataset@protocol`."""
    version: int
    """Raised whenever the splits or the metrics change."""
    about: str
    primary: str
    train: Selection
    validation: Selection
    test: Selection
    budget: dict[Literal["epochs", "epoch_steps"], int] = {}
    """How long to train by default, to suit the dataset's size. No part of the protocol."""

    @property
    def task(self) -> str:
        return self.name.partition("/")[0]

    @property
    def dataset(self) -> str:
        return self.name.partition("/")[2].partition("@")[0]

    @property
    def is_default_protocol(self) -> bool:
        return "@" not in self.name


class Published(Definition):
    """A figure that others report, in the primary metric of the benchmarks in `beside`."""

    beside: list[str]
    system: str
    value: float
    protocol: str
    source: str


class Suite(Definition):
    about: str
    benchmarks: list[Benchmark]


@cache
def suites() -> dict[str, Suite]:
    return {file.stem: Suite(**_read(file)) for file in sorted(SUITES.glob("*.toml"))}


@cache
def published() -> list[Published]:
    return [Published(**each) for each in _read(SUITES / "quoted" / "figures.toml")["figures"]]


def benchmarks() -> dict[str, Benchmark]:
    return {each.name: each for suite in suites().values() for each in suite.benchmarks}


def find_benchmark(name: str) -> Benchmark:
    """A benchmark by name. With `@all` after it, all three splits and any other tracks test."""
    known, stem = benchmarks(), name.removesuffix(WHOLE_DATASET)
    if stem not in known:
        raise unknown("benchmark", name, known)
    if stem == name:
        return known[name]
    usual = known[stem]
    where = {fact: value for fact, value in usual.test.where.items() if fact != "split"}
    items = sum(getattr(usual, split).items for split in SPLITS) if where else None
    nothing = Selection(share=(0, 0))
    splits = {"train": nothing, "validation": nothing, "test": Selection(where=where, items=items)}
    return usual.model_copy(update={"name": name, **splits})


def _read(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text("utf-8"))
