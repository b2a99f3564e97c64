"""`result.json`."""

import json
import math
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from musicbench.errors import BadFile, reading
from musicbench.scoring.bootstrap import Estimate

FORMAT = 1
RECORD_FILE = "result.json"


class Baseline(BaseModel, frozen=True):
    """How a system that hears nothing does on the same items."""

    about: str
    metrics: dict[str, Estimate]
    lead: Estimate
    """The system's primary metric minus the baseline's, resampled in pairs."""


class Slice(BaseModel, frozen=True):
    """The headline metrics on some of the test items."""

    items: int
    metrics: dict[str, Estimate]


class Result(BaseModel, frozen=True):
    format: int = FORMAT
    benchmark: str
    benchmark_version: int
    system: str
    """The run's name, which is also its folder's."""
    model: str
    primary: str
    items: int
    groups: int
    group_unit: str
    """What the intervals resample: artist, song, piece."""
    metrics: dict[str, Estimate]
    headline: list[str]
    lower_is_better: list[str]
    conventions: dict[str, Any]
    labels: list[str]
    scoring: dict[str, Any] = {}
    """What the scorer needs besides the labels: for zero-shot tagging, those that are `unseen`."""
    class_metric: str
    by_class: dict[str, float]
    class_sizes: dict[str, int]
    class_counts: dict[str, dict[str, int]] = {}
    """The same for the `train` and `validation` splits."""
    breakdowns: dict[str, dict[str, Slice]] = {}
    """By facet, such as `genre`, and then by its values."""
    baseline: Baseline
    fingerprint: str
    """Covers the benchmark's version, its test items, their annotations and the conventions."""
    audio_hash: str | None = None
    """Of the test items' files: it tells a re-encoded copy of a dataset from the original."""
    partial: bool = False
    synthetic: bool = False
    quick: bool = False
    leaky: bool = False
    """The protocol puts parts of one song on both sides."""
    degradation: str | None = None
    system_caveats: list[str] = []
    trained_on: list[str]
    overlap: Literal["yes", "no", "unknown"]
    """Whether the system trained or validated on any test item, by id or by audio."""
    shared_groups: int | None = None
    """How many test groups also had items in training or validation, if that is known."""
    ignored: int = 0
    """Predictions for items that are not scored: other splits', or unannotated ones."""
    excluded: dict[str, dict[str, str]]
    """By split, the tracks that could not be used, with the reasons."""
    provenance: dict[str, Any]
    folder: Path | None = Field(None, exclude=True)
    """Where it was loaded from."""

    @property
    def task(self) -> str:
        return self.benchmark.partition("/")[0]

    @property
    def score(self) -> Estimate:
        return self.metrics[self.primary]

    @property
    def by_label(self) -> dict[str, dict[str, Estimate]]:
        """The metrics named `<metric>/<label>`, by label."""
        table: dict[str, dict[str, Estimate]] = {}
        for name, estimate in self.metrics.items():
            metric, _, label = name.partition("/")
            if label in self.labels:
                table.setdefault(label, {})[metric] = estimate
        return table

    def direction(self, metric: str) -> int:
        """1 if higher is better, or else -1."""
        return -1 if metric in self.lower_is_better else 1

    @property
    def caveats(self) -> list[str]:
        """What a reader must know before quoting the numbers."""
        applies = {
            "synthetic": self.synthetic,
            "partial": self.partial,
            "quick": self.quick,
            "leaky split": self.leaky,
            "degraded audio": bool(self.degradation),
            "trained on test items": self.overlap == "yes",
        }
        return [caveat for caveat, holds in applies.items() if holds] + self.system_caveats

    @classmethod
    def load(cls, folder: Path) -> "Result":
        path = folder / RECORD_FILE
        with reading(path, "a result"):
            fields = json.loads(path.read_bytes())
            if fields.get("format", FORMAT) > FORMAT:
                raise BadFile(path, "was written by a newer musicbench. Upgrade to open it.")
            result = cls(**fields | {"folder": folder})
            if not all(
                math.isfinite(result.metrics[name].value)
                for name in (result.primary, *result.metrics)
            ):
                raise BadFile(path, "holds a metric that is NaN or infinite.")
        return result

    def save(self, folder: Path) -> None:
        (folder / RECORD_FILE).write_text(self.model_dump_json(indent=2) + "\n", "utf-8")
