"""Testing a checkpoint, as it is on disk, and filling a result's folder."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.formats.answers import find_answers
from musicbench.formats.form import PREDICTIONS_FOLDER, PREDICTIONS_TABLE
from musicbench.formats.ids import match_ids
from musicbench.progress import say
from musicbench.reports.figures import draw_figures
from musicbench.results.assess import Exam, environment
from musicbench.results.record import Result
from musicbench.runner import engine
from musicbench.runner.checkpoint import load_checkpoint
from musicbench.scoring.scorer import Scorer


def examine(
    checkpoint: Path,
    data: BenchmarkDataModule,
    folder: Path,
    *,
    system: str,
    provenance: Mapping[str, Any],
) -> None:
    card, task = load_checkpoint(checkpoint, data.benchmark.task)
    benchmark, dataset, test = data.benchmark, data.dataset, data.subset("test")
    others = data.annotated("train").items, data.annotated("validation").items
    exam = Exam.of(benchmark, task.scorer, test.items, *others)
    say(f"  testing on {len(test.items)} items")
    with engine.quiet_trainer() as trainer:
        started = time.monotonic()
        answers: Any = trainer.predict(task, datamodule=data)
        speed = sum(audio.seconds for audio in test.audio.values()) / (time.monotonic() - started)
    measured = {
        "times_real_time": float(f"{speed:.3g}"),
        "device": engine.device_name(),
        "parameters": sum(weight.numel() for weight in task.parameters()),
        "threshold": task.threshold.item(),
        **environment("torch", "lightning", "soundfile", "soxr"),
    }

    predictions = _as_stored(dict(answers), task.scorer, folder)
    result = Result(
        **exam.assess(predictions, folder),
        system=system,
        model=card.model,
        group_unit=dataset.group_unit,
        audio_hash=test.audio_hash,
        partial=test.partial or card.heard.partial,
        synthetic=dataset.synthetic,
        quick=card.quick,
        trained_on=[*card.heard.datasets, *card.heard.pretrained],
        overlap="no" if card.heard.is_known else "unknown",
        shared_groups=card.heard.shared_groups(test),
        excluded={split: each.excluded for split, each in data.subsets.items() if each.excluded},
        provenance={**provenance, **measured},
    )
    draw_figures(result, exam.references, predictions, folder)
    result.save(folder)


def _as_stored(predictions: Mapping[str, Any], scorer: Scorer, folder: Path) -> dict[str, Any]:
    """Write predictions and read them back as `score` would: what is scored is what is kept."""
    form = scorer.form
    place = folder / (PREDICTIONS_FOLDER if form.item_suffix else PREDICTIONS_TABLE)
    form.write(predictions, place if form.item_suffix else folder)
    answers = find_answers(place, form)
    ids = match_ids([answer.name for answer in answers], predictions)
    loaded = {item or each.name: each.load() for item, each in zip(ids, answers, strict=True)}
    return form.settle(loaded, scorer.labels)
