"""One system on one benchmark, from its data to its result folder."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from musicbench.benchmark import SPLITS, Benchmark, Split
from musicbench.datamodules.base import Dataset
from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.errors import Incomplete, InputError, some
from musicbench.files import digest
from musicbench.progress import console, say
from musicbench.reports.tracking import Tracker
from musicbench.results.record import Result
from musicbench.results.store import Slot
from musicbench.runner.checkpoint import (
    CHECKPOINT_FILE,
    Card,
    Heard,
    save_checkpoint,
)
from musicbench.runner.examine import examine
from musicbench.runner.train import Keeper, train
from musicbench.scoring.tables import write_table


@dataclass(frozen=True)
class Job:
    benchmark: Benchmark
    dataset: Dataset
    card: Card
    slot: Slot
    checkpoint: Path | None = None
    """Weights to test. Without them, the job trains."""

    def execute(self, wandb_project: str | None) -> Result:
        task, slot = self.card.build(), self.slot
        data = BenchmarkDataModule(self.benchmark, self.dataset, task)
        data_hash = _prepare(data, ["test"] if self.checkpoint else SPLITS)
        with slot.locked():
            if finished := slot.finished(data_hash):
                say("  already done with these settings and data")
                return finished
            workspace = slot.workspace(data_hash)
            staged = workspace / "result"
            shutil.rmtree(staged, ignore_errors=True)
            with Tracker(
                slot.out, slot.name, slot.benchmark, slot.request, wandb_project
            ) as tracker:
                provenance, history = {"request": slot.request, "data_hash": data_hash}, []
                if not self.checkpoint:
                    kept = train(task, data, workspace, tracker)
                    self._keep(kept, data, staged)
                    provenance, history = provenance | kept.provenance, kept.history
                weights = self.checkpoint or staged / CHECKPOINT_FILE
                examine(
                    weights, data, staged, system=slot.name, provenance=provenance, history=history
                )
                result = slot.publish(staged)
                shutil.rmtree(workspace)
                tracker.log_result(result, slot.folder)
        return result

    def _keep(self, kept: Keeper, data: BenchmarkDataModule, staged: Path) -> None:
        heard = Heard.of(self.dataset.name, data.subset("train"), data.subset("validation"))
        card = self.card.model_copy(update={"heard": heard})
        save_checkpoint(card, kept.best_weights, staged / CHECKPOINT_FILE)
        write_table(staged / "history.csv", kept.history)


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


def _prepare(data: BenchmarkDataModule, splits: Sequence[Split]) -> str:
    """Read and decode everything now, so no bad file surfaces after training. Returns its hash."""
    hashes = []
    for split in splits:
        subset = data.subset(split)
        minutes = sum(audio.seconds for audio in subset.audio.values()) / 60
        line = f"  {split}: {len(subset.items)} items, {minutes:.0f} min"
        if subset.excluded:
            line += f"; left out {some(subset.excluded, 3)}"
        say(line + (" (part of the release)" if subset.partial else ""))
        hashes += [data.task.scorer.annotations_hash(subset.items), subset.audio_hash]
    return digest(hashes)
