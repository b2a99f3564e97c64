"""Benchmarks and suites. They are data, kept in `benchmarks/suites/*.toml`."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from musicbench.errors import some, unknown
from musicbench.files import digest
from musicbench.plugins import left_out_if_broken, plugged_in
from musicbench.registry import TASKS, look_up
from musicbench.user_code import cached_by_plug_ins

SUITES = Path(__file__).parent / "suites"
WHOLE_DATASET = "@all"

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")


def _as_name(text: object) -> str:
    return "-".join(str(text).lower().split())


class Definition(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Selection(Definition):
    """Which of a dataset's tracks make one split, or a part of one."""

    dataset: str | None = None
    """By default the benchmark's own."""
    where: dict[str, str | bool] = {}
    """Facts that a track must have, such as `split = "test"`."""
    items: int | None = None
    """How many tracks match `where` in the whole release, if not all do. Fewer means "partial"."""
    share: tuple[float, float] = (0.0, 1.0)
    """The slice of the matching groups to take, in an order fixed by their names' hashes."""
    by: Literal["group", "item"] = "group"
    """A share of single items leaks. It is for reproducing papers."""
    stratify: bool = False
    """Order the groups so that each share gets some of every class."""
    tracks: str = Field(default="ABC", pattern="^A?B?C?$")
    """Where labels are held out: A has only seen labels, B has both kinds, C only unseen ones."""


Selections = Annotated[
    list[Selection], BeforeValidator(lambda given: given if isinstance(given, list) else [given])
]


class Source(Definition):
    """What a user's TOML file says."""

    name: Annotated[str, BeforeValidator(_as_name), Field(pattern=r"^\w[\w.-]*$")]
    task: Annotated[str, BeforeValidator(_as_name)]
    audio: Path
    annotations: Path
    folds: int | None = Field(default=None, ge=3, le=100)
    group: str | None = None
    split: str | None = None
    primary: str | None = None
    unseen: list[str] = []


class Benchmark(Definition):
    """A protocol: what trains, validates and tests, and which metric ranks."""

    name: str
    """`task/dataset`, or `task/dataset@protocol`."""
    version: int
    """Raised whenever the splits or the metrics change."""
    about: str
    primary: str
    train: Selections
    validation: Selections
    """One selection, or a list of them from any datasets, which are pooled."""
    test: Selection
    budget: dict[Literal["epochs", "epoch_steps"], int] = {}
    """How long to train by default, to suit the dataset's size. No part of the protocol."""
    model: str | None = None
    settings: dict[str, Any] = {}
    """Defaults in place of the task's and the model's own. No part of the protocol."""
    unseen: float | list[list[str]] = []
    """Labels that neither train nor validate: a share of all, or a list for each fold."""
    leaky: bool = False
    """Whether songs or artists are on both sides by design."""
    retests: bool = False
    """Whether the very items that train are also tested, as in some papers."""
    source: Source | None = None
    """Where a user's own dataset lies."""
    degradation: str | None = None
    """Such as `mp3=32`: what is done to the test audio. The name then ends in it, after a `+`."""

    def unseen_among(self, labels: Sequence[str]) -> list[list[str]]:
        """Each fold's. A share takes the labels that come last in the order of their hashes."""
        if isinstance(self.unseen, list):
            return self.unseen
        ordered = sorted(labels, key=digest)
        return [sorted(ordered[int(len(labels) * (1 - self.unseen)) :])] if labels else []

    @property
    def folds(self) -> list["Benchmark"]:
        """One model trains for each."""
        if isinstance(self.unseen, list) and len(self.unseen) > 1:
            return [self.model_copy(update={"unseen": [labels]}) for labels in self.unseen]
        if self.source and (count := self.source.folds):
            whole = self.model_copy(
                update={"source": self.source.model_copy(update={"folds": None})}
            )
            parts = [
                Selection(share=(i / count, (i + 1) / count), stratify=True) for i in range(count)
            ]
            turns = ([*parts[first:], *parts[:first]] for first in range(count))
            return [
                whole.model_copy(update={"test": test, "validation": [validation], "train": train})
                for test, validation, *train in turns
            ]
        return [self]

    def degraded(self, degradation: str) -> "Benchmark":
        name = degraded_name(self.name, degradation)
        return self.model_copy(update={"name": name, "degradation": degradation})

    @property
    def leaks(self) -> bool:
        return self.leaky or self.test.by == "item"

    def selections(self, split: Split) -> list[tuple[str, Selection]]:
        """Each with its dataset's name."""
        parts = [self.test] if split == "test" else getattr(self, split)
        return [(each.dataset or self.dataset, each) for each in parts]

    @property
    def datasets(self) -> list[str]:
        """Its own, then the others that train or validate."""
        named = (name for split in SPLITS for name, _ in self.selections(split))
        return list(dict.fromkeys([self.dataset, *named]))

    @property
    def task(self) -> str:
        return self.name.partition("/")[0]

    @property
    def dataset(self) -> str:
        """The one that tests. A protocol may name another version of the annotations."""
        return self.test.dataset or self.short_name

    @property
    def short_name(self) -> str:
        return self.clean_name.partition("/")[2].partition("@")[0]

    @property
    def protocol(self) -> str:
        """Such as `@paper`. Empty for the default one."""
        return "".join(self.clean_name.partition("@")[1:])

    @property
    def clean_name(self) -> str:
        return self.name.removesuffix(degraded_name("", self.degradation))


class Published(Definition):
    """A figure that others report, in the primary metric of the benchmarks in `beside`."""

    beside: list[str]
    system: str
    value: float
    protocol: str
    source: str


class PublishedPool(Definition):
    """What a paper reports over all of a suite's test sets. The metrics are means over items."""

    system: str
    dataset_average: dict[str, float]
    combined: dict[str, float]


class PaperTable(Definition):
    """A table of a paper, to fill with results. `{}` in a benchmark's name is each dataset's."""

    title: str
    columns: dict[str, str]
    """Each heading's benchmark."""
    rows: list[str] = [""]
    metrics: list[str] = []
    """A cell holds `<metric>/<row>` for each of these, or else the primary metric."""
    quoted: dict[str, list[list[str]]]
    """The paper's cells, by dataset."""


class Suite(Definition):
    about: str
    benchmarks: list[Benchmark]
    published: PublishedPool | None = None
    tables: list[PaperTable] = []

    @model_validator(mode="before")
    @classmethod
    def _share_defaults(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """A table `[defaults]` holds what the suite's benchmarks have in common.

        A name with `{}` is repeated for each dataset in `[for_each]`, whose table is merged in.
        """
        defaults, datasets, made = fields.pop("defaults", {}), fields.pop("for_each", {}), []
        for each in fields["benchmarks"]:
            for name, own in datasets.items() if "{}" in each["name"] else [("", {})]:
                test = {"test": each["test"] | own.get("test", {})}
                made.append(defaults | own | each | test | {"name": each["name"].format(name)})
        return fields | {"benchmarks": made}


def degraded_name(benchmark: str, degradation: str | None) -> str:
    return f"{benchmark}+{degradation}"


@cached_by_plug_ins
def suites() -> dict[str, Suite]:
    found = {file.stem: Suite(**_read(file)) for file in sorted(SUITES.glob("*.toml"))}
    for name, file in plugged_in("suites", found, Path).items():
        with left_out_if_broken(file):
            found[name] = _added_suite(file, _by_name(found.values()))
    return found


@cache
def published() -> list[Published]:
    return [Published(**each) for each in _read(SUITES / "quoted" / "figures.toml")["figures"]]


def benchmarks() -> dict[str, Benchmark]:
    return _by_name(suites().values())


def find_benchmark(name: str) -> Benchmark:
    """A benchmark by name. With `@all` after it, all three splits and any other tracks test."""
    known, stem = benchmarks(), name.removesuffix(WHOLE_DATASET)
    if stem not in known:
        raise unknown("benchmark", name, known)
    if stem == name:
        return known[name]
    usual = known[stem]
    where = {fact: value for fact, value in usual.test.where.items() if fact != "split"}
    parts = (each for split in SPLITS for _, each in usual.selections(split))
    items = sum(each.items or 0 for each in parts) if where else None
    test = Selection(dataset=usual.dataset, where=where, items=items)
    splits = {"train": [], "validation": [], "test": test}
    return usual.model_copy(update={"name": name, **splits})


def _by_name(holders: Iterable[Suite]) -> dict[str, Benchmark]:
    return {each.name: each for suite in holders for each in suite.benchmarks}


def _added_suite(file: Path, known: Mapping[str, Benchmark]) -> Suite:
    try:
        suite = Suite(**_read(file))
    except KeyError as error:
        raise ValueError(f"it lacks {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    if changed := [each.name for each in suite.benchmarks if known.get(each.name, each) != each]:
        raise ValueError(f"it redefines {some(changed)}. Name yours `task/dataset@protocol`")
    for each in suite.benchmarks:
        look_up("task", each.task, TASKS)
    return suite


def _read(file: Path) -> dict[str, Any]:
    return tomllib.loads(file.read_text("utf-8"))
