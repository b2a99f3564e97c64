"""Testing a checkpoint, as it is on disk, and filling a result's folder."""

import platform
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.datamodules.splits import annotated
from musicbench.errors import some
from musicbench.progress import say, warn
from musicbench.reports.figures import draw_figures
from musicbench.results.assess import Exam
from musicbench.results.record import Result
from musicbench.runner import engine
from musicbench.runner.checkpoint import load_checkpoint

LIBRARIES = ("musicbench", "torch", "lightning", "numpy", "soundfile", "soxr", "mir_eval")


def examine(
    checkpoint: Path,
    data: BenchmarkDataModule,
    folder: Path,
    *,
    system: str,
    provenance: Mapping[str, Any],
    history: Sequence[Mapping[str, float]],
) -> None:
    card, task = load_checkpoint(checkpoint)
    benchmark, dataset, test = data.benchmark, data.dataset, data.subset("test")
    say(f"  testing on {len(test.items)} items")
    started = time.monotonic()
    with engine.quiet_trainer() as trainer:
        answers: Any = trainer.predict(task, datamodule=data)
    measured = {
        "test_seconds": round(time.monotonic() - started, 1),
        "device": engine.device_name(),
        "parameters": sum(weight.numel() for weight in task.parameters()),
        "threshold": task.threshold.item(),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
    }

    exam = Exam(benchmark, task.scorer, test.items)
    predictions = exam.store(dict(answers), folder)
    outcomes = exam.judge(predictions, folder / "outcomes.csv")
    training = annotated(benchmark, dataset, "train", task.scorer.annotation).items
    seconds = {item: audio.seconds for item, audio in test.audio.items()}
    if overlap := card.heard.among(dataset.name, test):
        warn(f"The model trained or validated on these test items: {some(overlap)}.")
    result = Result(
        **exam.scored_fields(outcomes),
        baseline=exam.baseline(outcomes, training, seconds, folder / "outcomes-trivial.csv"),
        system=system,
        model=card.model,
        group_unit=dataset.group_unit,
        audio_hash=test.audio_hash,
        partial=test.partial or card.heard.partial,
        synthetic=dataset.synthetic,
        quick=card.quick,
        trained_on=card.heard.datasets,
        overlap="yes" if overlap else "no",
        excluded={split: each.excluded for split, each in data.subsets.items() if each.excluded},
        provenance={**provenance, **measured},
    )
    draw_figures(result, exam.references, predictions, history, folder / "figures")
    result.save(folder)
