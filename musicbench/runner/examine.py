"""Testing a checkpoint, as it is on disk, and filling a result's folder."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from statistics import median
from typing import Any

from musicbench.benchmark import Benchmark
from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.datamodules.splits import scorer_of
from musicbench.formats.answers import find_answers
from musicbench.formats.form import PREDICTIONS_FOLDER, PREDICTIONS_TABLE
from musicbench.formats.ids import match_ids
from musicbench.models.borrowed import borrowed_by
from musicbench.progress import say
from musicbench.registry import TASKS
from musicbench.reports.figures import draw_figures
from musicbench.results.assess import Exam, environment
from musicbench.results.record import Result
from musicbench.runner import engine
from musicbench.runner.fold import Fold
from musicbench.scoring.scorer import Scorer


def examine(
    benchmark: Benchmark,
    folds: Sequence[Fold],
    folder: Path,
    system: str,
    provenance: Mapping[str, Any],
) -> None:
    """Each fold answers for its own test items."""
    first = folds[0].data
    whole = first if len(folds) == 1 else BenchmarkDataModule(benchmark, first.datasets, first.task)
    dataset, test = whole.dataset, whole.subset("test")
    others = whole.annotated("train").items, whole.annotated("validation").items
    exam = Exam.of(benchmark, scorer_of(benchmark, dataset), test.items, *others)
    say(f"  testing on {len(test.items)} items")
    sittings, speeds = zip(*(_sit(fold, exam.scorer.labels) for fold in folds), strict=True)
    card, task = folds[0].card, folds[0].task
    weights = (weight for each in (task, *borrowed_by(task)) for weight in each.parameters())
    measured = {
        # A probe is tested from stored embeddings, so its time says nothing of its speed.
        "times_real_time": None if folds[0].is_probe else float(f"{median(speeds):.3g}"),
        "device": engine.device_name(),
        "parameters": sum(weight.numel() for weight in weights),
        "step": card.step,
        "threshold": task.threshold.item(),
        **environment("torch", "lightning", "soundfile", "av", "soxr"),
    }

    answers = exam.scorer.joined(sittings)
    predictions = _as_stored(answers, exam.scorer, folder)
    overlaps = benchmark.retests and card.heard.twins_in(test)
    shared = [each.card.heard.shared_groups(each.data.subset("test")) for each in folds]
    result = Result(
        **exam.assess(predictions, folder),
        system=system,
        model=card.model.rpartition(":")[2],
        group_unit=dataset.group_unit,
        audio_hash=test.audio_hash,
        partial=test.partial or card.heard.partial,
        synthetic=dataset.synthetic,
        quick=card.quick,
        system_caveats=task.caveats,
        trained_on=[*card.heard.datasets, *card.heard.pretrained]
        or ["nothing"] * card.heard.is_known,
        overlap="yes" if overlaps else "no" if card.heard.is_known else "unknown",
        shared_groups=None if None in shared else max(filter(None, shared), default=0),
        excluded={
            split: each.excluded
            for split, each in (first.subsets | {"test": test}).items()
            if each.excluded
        },
        provenance={**provenance, **measured},
    )
    more = TASKS[benchmark.task].model_figures
    figures = resolve_name(more)(task, exam.references) if more else {}
    draw_figures(result, exam.references, predictions, folder, figures)
    result.save(folder)


def _sit(fold: Fold, labels: Sequence[str]) -> tuple[dict[str, Any], float]:
    """Its predictions, and the seconds of audio that one device heard in a second."""
    test, shares = fold.data.subset("test"), fold.shared("answer_share", labels)
    answers, seconds = ChainMap(*(e.answers for e in shares)), sum(e.seconds for e in shares)
    for other in shares[1:]:
        shares[0].remembered.update(other.remembered)
    heard = sum(audio.seconds for audio in test.audio.values())
    return {item.id: answers[item.id] for item in test.items}, heard / seconds


def _as_stored(predictions: Mapping[str, Any], scorer: Scorer, folder: Path) -> dict[str, Any]:
    """Write predictions and read them back as `score` would: what is scored is what is kept."""
    form = scorer.form
    place = folder / (PREDICTIONS_FOLDER if form.item_suffix else PREDICTIONS_TABLE)
    form.write(predictions, place if form.item_suffix else folder)
    answers = find_answers(place, form)
    ids = match_ids([answer.name for answer in answers], predictions)
    loaded = {item or each.name: each.load() for item, each in zip(ids, answers, strict=True)}
    return form.settle(loaded, scorer.labels)
