"""One system on one benchmark, from its data to its result folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from musicbench.benchmark import SPLITS, Benchmark, Split
from musicbench.datamodules.base import Dataset
from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.errors import Incomplete, InputError, some
from musicbench.files import digest
from musicbench.formats.tables import write_table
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
from musicbench.runner.train import train
from musicbench.tasks.base import Task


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
            with Tracker(
                slot.out, slot.name, slot.benchmark, slot.request, wandb_project
            ) as tracker:
                with slot.staging(data_hash) as staged:
                    self._fill(staged, data, task, data_hash, tracker)
                result = Result.load(slot.folder)
                say(f"  stored in {slot.folder}")
                tracker.log_result(result, slot.folder)
        return result

    def _fill(
        self, staged: Path, data: BenchmarkDataModule, task: Task, data_hash: str, tracker: Tracker
    ) -> None:
        provenance, history = {"request": self.slot.request, "data_hash": data_hash}, []
        weights = self.checkpoint or staged / CHECKPOINT_FILE
        if not self.checkpoint:
            kept = train(task, data, self.slot.workspace(data_hash), tracker)
            heard = Heard.of(self.dataset.name, data.subset("train"), data.subset("validation"))
            save_checkpoint(
                self.card.model_copy(update={"heard": heard}), kept.best_weights, weights
            )
            write_table(staged / "history.csv", kept.history)
            provenance, history = provenance | kept.provenance, kept.history
        examine(
            weights, data, staged, system=self.slot.name, provenance=provenance, history=history
        )


def execute_all(jobs: Sequence[Job], wandb_project: str | None) -> list[Result]:
    """Run every job, even after one fails. Raises `Incomplete` at the end if any did."""
    results, failures = [], {}
    for number, job in enumerate(jobs, start=1):
        say(f"[{number}/{len(jobs)}] {job.benchmark.name}", "bold")
        try:
            results.append(job.execute(wandb_project))
        except KeyboardInterrupt:
            say("Stopped. Repeat the command to resume.")
            raise
        except Exception as error:
            if len(jobs) == 1 and isinstance(error, InputError):
                raise
            if not isinstance(error, InputError | OSError | FloatingPointError):
                console.print_exception()
            if number < len(jobs):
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
