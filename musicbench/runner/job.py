"""One system on one benchmark, from its data to its result folder."""

import platform
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from musicbench.benchmark import SPLITS, Benchmark, Split
from musicbench.datamodules.base import Dataset
from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.datamodules.splits import Subset, annotated
from musicbench.errors import Incomplete, InputError, some
from musicbench.files import digest
from musicbench.progress import console, say, warn
from musicbench.reports.figures import draw_figures
from musicbench.reports.tracking import Tracker
from musicbench.results.assess import Exam
from musicbench.results.record import Result
from musicbench.results.store import Slot
from musicbench.runner import engine
from musicbench.runner.checkpoint import (
    CHECKPOINT_FILE,
    Card,
    Heard,
    load_checkpoint,
    save_checkpoint,
)
from musicbench.runner.train import train
from musicbench.scoring.tables import write_table

LIBRARIES = ("musicbench", "torch", "lightning", "numpy", "soundfile", "soxr", "mir_eval")


@dataclass(frozen=True)
class Job:
    benchmark: Benchmark
    dataset: Dataset
    card: Card
    slot: Slot
    checkpoint: Path | None = None
    """Weights to test. Without them, the job trains."""

    def execute(self, wandb_project: str | None) -> Result:
        started = time.monotonic()
        task = self.card.build()
        data = BenchmarkDataModule(self.benchmark, self.dataset, task)
        splits: Sequence[Split] = ["test"] if self.checkpoint else SPLITS
        subsets = {split: data.subset(split) for split in splits}
        _report(subsets)
        data_hash = digest(
            [(task.scorer.annotations_hash(s.items), s.audio_hash) for s in subsets.values()]
        )
        slot = self.slot
        with slot.locked():
            if finished := slot.finished(data_hash):
                say("  already done with these settings and data")
                return finished
            workspace = slot.workspace(data_hash)
            staged = workspace / "result"
            shutil.rmtree(staged, ignore_errors=True)
            provenance: dict[str, Any] = {"request": slot.request, "data_hash": data_hash}
            history: list[dict[str, float]] = []
            with Tracker(
                slot.out, slot.name, slot.benchmark, slot.request, wandb_project
            ) as tracker:
                if not self.checkpoint:
                    kept = train(task, data, workspace, tracker)
                    card = self.card.model_copy(update={"heard": self._heard(subsets)})
                    save_checkpoint(card, kept.best_weights, staged / CHECKPOINT_FILE)
                    write_table(staged / "history.csv", history := kept.history)
                    provenance["chosen_epoch"] = kept.best_epoch
                    provenance["training_precision"] = engine.training_precision()
                self._test(data, subsets, staged, provenance, history, started)
                result = slot.publish(staged)
                shutil.rmtree(workspace)
                tracker.log_result(result, slot.folder)
        return result

    def _test(
        self,
        data: BenchmarkDataModule,
        subsets: dict[Split, Subset],
        staged: Path,
        provenance: dict[str, Any],
        history: list[dict[str, float]],
        started: float,
    ) -> None:
        """Score the checkpoint as it is on disk, and fill the `staged` folder."""
        card, task = load_checkpoint(self.checkpoint or staged / CHECKPOINT_FILE)
        test = subsets["test"]
        say(f"  testing on {len(test.items)} items")
        with engine.quiet_trainer() as trainer:
            answers: Any = trainer.predict(task, datamodule=data)
        exam = Exam(self.benchmark, task.scorer, test.items)
        predictions = exam.store(dict(answers), staged)
        outcomes = exam.judge(predictions, staged / "outcomes.csv")
        training = annotated(self.benchmark, self.dataset, "train", task.scorer.annotation).items
        seconds = {item: audio.seconds for item, audio in test.audio.items()}
        result = Result(
            **exam.scored_fields(outcomes),
            baseline=exam.baseline(outcomes, training, seconds, staged / "outcomes-trivial.csv"),
            system=self.slot.name,
            model=card.model,
            group_unit=self.dataset.group_unit,
            audio_hash=test.audio_hash,
            partial=test.partial or card.heard.partial,
            synthetic=self.dataset.synthetic,
            quick=card.quick,
            trained_on=card.heard.datasets,
            overlap="yes" if self._overlap(card.heard, test) else "no",
            excluded={split: each.excluded for split, each in subsets.items() if each.excluded},
            provenance=provenance
            | {
                "threshold": task.threshold.item(),
                "parameters": sum(weight.numel() for weight in task.parameters()),
                "device": engine.device_name(),
                "seconds": round(time.monotonic() - started, 1),
                "finished": datetime.now(UTC).isoformat(timespec="seconds"),
                "versions": {"python": platform.python_version()}
                | {name: version(name) for name in LIBRARIES},
            },
        )
        draw_figures(result, exam.references, predictions, history, staged / "figures")
        result.save(staged)

    def _heard(self, subsets: dict[Split, Subset]) -> Heard:
        heard = subsets["train"], subsets["validation"]
        audio = heard[0].audio | heard[1].audio
        return Heard(
            datasets=[self.dataset.name],
            items=[f"{self.dataset.name}/{item}" for item in audio],
            audio_hashes=[each.source_hash for each in audio.values()],
            partial=any(subset.partial for subset in heard),
        )

    def _overlap(self, heard: Heard, test: Subset) -> list[str]:
        items, hashes = set(heard.items), set(heard.audio_hashes)
        shared = [
            item
            for item, audio in test.audio.items()
            if f"{self.dataset.name}/{item}" in items or audio.source_hash in hashes
        ]
        if shared:
            warn(f"The model trained or validated on these test items: {some(shared)}.")
        return shared


def execute_all(jobs: Sequence[Job], wandb_project: str | None) -> list[Result]:
    """Run every job, even after one fails. Raises `Incomplete` at the end if any did."""
    results, failures = [], {}
    for number, job in enumerate(jobs, start=1):
        say(f"[{number}/{len(jobs)}] {job.benchmark.name}", "bold")
        try:
            results.append(job.execute(wandb_project))
        except Exception as error:
            if len(jobs) == 1 and isinstance(error, InputError):
                raise
            if not isinstance(error, InputError | OSError | FloatingPointError):
                console.print_exception()
            say(f"  failed: {error}", "red")
            failures[job.benchmark.name] = error
    if failures:
        raise Incomplete(results, failures)
    return results


def _report(subsets: dict[Split, Subset]) -> None:
    for split, subset in subsets.items():
        minutes = sum(audio.seconds for audio in subset.audio.values()) / 60
        line = f"  {split}: {len(subset.items)} items, {minutes:.0f} min"
        if subset.excluded:
            line += f"; left out {some(subset.excluded, 3)}"
        say(line + (" (part of the release)" if subset.partial else ""))
