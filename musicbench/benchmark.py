"""Benchmarks and suites. They are data, kept in `benchmarks/suites/*.toml`."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")


class Definition(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Selection(Definition):
    """Which of a dataset's tracks make one split."""

    where: dict[str, str | bool] = {}
    """Facts that a track must have, such as `split = "test"`."""
    items: int
    """How many annotated tracks match `where` in the whole release. Fewer means "partial"."""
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


class Suite(Definition):
    about: str
    benchmarks: list[Benchmark]


@cache
def suites() -> dict[str, Suite]:
    files = sorted((Path(__file__).parent / "suites").glob("*.toml"))
    return {file.stem: Suite(**tomllib.loads(file.read_text("utf-8"))) for file in files}


def benchmarks() -> dict[str, Benchmark]:
    return {each.name: each for suite in suites().values() for each in suite.benchmarks}
