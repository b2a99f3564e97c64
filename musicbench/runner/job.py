"""One system on one benchmark, from its data to its result folder."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from musicbench.audio.degrade import degradations
from musicbench.benchmark import SPLITS, Benchmark, Split
from musicbench.datamodules.base import Dataset
from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.errors import Incomplete, InputError, some
from musicbench.files import checksum, digest, flattened
from musicbench.formats.tables import write_table
from musicbench.progress import console, say
from musicbench.reports.tracking import Tracker
from musicbench.results.record import Result
from musicbench.results.store import HISTORY_FILE, Slot
from musicbench.runner.checkpoint import CHECKPOINT_FILE, Card, load_checkpoint, save_checkpoint
from musicbench.runner.examine import examine
from musicbench.runner.heard import Heard
from musicbench.runner.sweep import plot_sweeps
from musicbench.runner.train import TRAINING_FACTS, train


@dataclass(frozen=True)
class Job:
    benchmark: Benchmark
    datasets: Sequence[Dataset]
    card: Card
    slot: Slot
    checkpoint: Path | None = None
    """Weights to test. Without them, the job trains."""

    def degraded(self, degradation: str) -> "Job":
        """The job that tests this one's weights on worse audio."""
        benchmark = self.benchmark.degraded(degradation)
        weights = self.checkpoint or self.slot.folder / CHECKPOINT_FILE
        slot = replace(self.slot, benchmark=benchmark.name)
        return replace(self, benchmark=benchmark, slot=slot, checkpoint=weights)

    def execute(self, wandb_project: str | None, earlier: Sequence[Result]) -> Result:
        slot, (card, data, data_hash) = self.slot, self._prepared()
        card.heard.refuse_to_test(self.benchmark.name, data.subset("test"))
        with slot.locked():
            if finished := slot.finished(data_hash):
                say("  already done with these settings and data")
                return finished
            with Tracker(
                slot.out, slot.name, slot.benchmark, slot.request, wandb_project
            ) as tracker:
                with slot.staging(data_hash) as staged:
                    provenance = {"request": slot.request, "data_hash": data_hash}
                    if not self.checkpoint:
                        workspace = slot.workspace(data_hash)
                        provenance |= self._train(card, data, staged, workspace, tracker, earlier)
                    weights = self.checkpoint or staged / CHECKPOINT_FILE
                    examine(weights, data, staged, system=slot.name, provenance=provenance)
                result = Result.load(slot.folder)
                say(f"  stored in {slot.folder}")
                tracker.log_result(result, slot.folder)
        return result

    def _prepared(self) -> tuple[Card, BenchmarkDataModule, str]:
        """The whole card, the data read and decoded, and a hash of all that the job starts from."""
        if self.checkpoint:
            card, task = load_checkpoint(self.checkpoint, self.benchmark.task)
            data = BenchmarkDataModule(self.benchmark, self.datasets, task)
            return card, data, digest(_prepare(data, ["test"]), checksum(self.checkpoint))
        task = self.card.build()
        data = BenchmarkDataModule(self.benchmark, self.datasets, task)
        data_hash = _prepare(data, SPLITS)
        card = self.card.of(task, Heard.of(data.subset("train"), data.subset("validation")))
        return card, data, digest(data_hash, card.heard.pretrained)

    def _train(
        self,
        card: Card,
        data: BenchmarkDataModule,
        staged: Path,
        workspace: Path,
        tracker: Tracker,
        earlier: Sequence[Result],
    ) -> dict[str, Any]:
        """Put the weights and their history in `staged`, and say how they came about.

        Benchmarks that differ only in their test items share one model, which trains once.
        """
        items = data.subset("train").items + data.subset("validation").items
        training_hash = digest(
            card.model_dump(exclude={"training": {"workers"}}),
            self.slot.request["code"],
            len(data.subset("train").items),
            [data.task.scorer.canonical(item.reference) for item in items],
        )
        for other in [*earlier, *self.slot.neighbours()]:
            facts, folder = other.provenance, other.folder or Path()
            files = [folder / CHECKPOINT_FILE, folder / HISTORY_FILE]
            if facts.get("training_hash") == training_hash and all(map(Path.is_file, files)):
                say(f"  using the model that {other.benchmark} trained in the same way")
                for file in files:
                    shutil.copy(file, staged)
                return {name: facts[name] for name in ("training_hash", *TRAINING_FACTS)}
        task: Any = data.task
        kept = train(task, data, workspace, tracker)
        save_checkpoint(card, kept.best_weights, staged / CHECKPOINT_FILE)
        write_table(staged / HISTORY_FILE, kept.history)
        return {"training_hash": training_hash, **kept.provenance}


def with_degraded(jobs: Sequence[Job], degrade: str | Sequence[str]) -> list[Job]:
    """Each job, followed by its degraded tests. A clash is refused now, not after hours."""
    wanted = list(map(str, degradations(flattened([degrade]))))
    every = [each for job in jobs for each in (job, *map(job.degraded, wanted))]
    for job in every:
        job.slot.finished()
    return every


def execute_all(jobs: Sequence[Job], wandb_project: str | None) -> list[Result]:
    """Run every job, even after one fails. Raises `Incomplete` at the end if any did."""
    results: list[Result] = []
    failures = {}
    for number, job in enumerate(jobs, start=1):
        say(f"[{number}/{len(jobs)}] {job.benchmark.name}", "bold")
        try:
            results.append(job.execute(wandb_project, results))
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
    plot_sweeps(results, wandb_project)
    if failures:
        raise Incomplete(results, failures)
    return results


def _prepare(data: BenchmarkDataModule, splits: Sequence[Split]) -> str:
    """Read and decode everything now, so no bad file surfaces after training. Returns its hash."""
    for split in splits:
        subset = data.subset(split)
        minutes = sum(audio.seconds for audio in subset.audio.values()) / 60
        line = f"  {split}: {len(subset.items)} items, {minutes:.0f} min"
        if subset.excluded:
            line += f"; left out {some(subset.excluded, 3)}"
        say(line + (" (part of the release)" if subset.partial else ""))
    subsets, scorer = map(data.subset, splits), data.task.scorer
    return digest([(scorer.annotations_hash(each.items), each.audio_hash) for each in subsets])
