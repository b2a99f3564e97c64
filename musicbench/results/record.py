"""`result.json`."""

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
    baseline: Baseline | None
    """None only where the data folder holds no training labels to fit one to."""
    fingerprint: str
    """Covers the benchmark's version, its test items, their annotations and the conventions."""
    audio_hash: str | None
    """Of the test items' files: it tells a re-encoded copy of a dataset from the original."""
    partial: bool
    synthetic: bool
    quick: bool
    trained_on: list[str]
    overlap: Literal["yes", "no", "unknown"]
    """Whether the system trained or validated on any test item, by id or by audio."""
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
    def caveats(self) -> list[str]:
        """What a reader must know before quoting the numbers."""
        applies = {
            "synthetic": self.synthetic,
            "partial": self.partial,
            "quick": self.quick,
            "trained on test items": self.overlap == "yes",
        }
        return [caveat for caveat, holds in applies.items() if holds]

    @classmethod
    def load(cls, folder: Path) -> "Result":
        path = folder / RECORD_FILE
        with reading(path, "a result"):
            result = cls.model_validate_json(path.read_bytes())
        if result.format > FORMAT:
            raise BadFile(path, "was written by a newer musicbench. Upgrade to open it.")
        return result.model_copy(update={"folder": folder})

    def save(self, folder: Path) -> None:
        (folder / RECORD_FILE).write_text(self.model_dump_json(indent=2) + "\n", "utf-8")
