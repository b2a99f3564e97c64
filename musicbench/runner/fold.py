"""One model's part in a benchmark. Most benchmarks have one fold."""

import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from musicbench.benchmark import SPLITS, Benchmark, Split
from musicbench.datamodules.base import Dataset
from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.datamodules.splits import held_out
from musicbench.encoders.probe import Probe
from musicbench.errors import InputError, some
from musicbench.files import checksum
from musicbench.formats.tables import write_table
from musicbench.formats.text import plain
from musicbench.progress import say
from musicbench.registry import model_entry
from musicbench.reports.tracking import Tracker
from musicbench.results.store import HISTORY_FILE, STEPS_FOLDER
from musicbench.runner import engine, team
from musicbench.runner.checkpoint import (
    CHECKPOINT_FILE,
    Card,
    load_checkpoint,
    of_fold,
    save_checkpoint,
)
from musicbench.runner.heard import Heard
from musicbench.runner.train import Keeper, train
from musicbench.tasks.base import Task


class Share(NamedTuple):
    answers: dict[str, Any]
    seconds: float
    remembered: dict[str, Any]
    """What the task kept of each item, for its figures."""


@dataclass
class Fold:
    number: int
    card: Card
    task: Task
    data: BenchmarkDataModule
    origin: str
    """A hash of the checkpoint or the side information that it starts from."""
    recipe: Callable[[], "Fold"]
    """Makes this fold again, in another process of a team."""
    learns: bool = False

    @classmethod
    def fresh(
        cls, number: int, benchmark: Benchmark, datasets: Sequence[Dataset], card: Card
    ) -> "Fold":
        recipe = partial(cls.fresh, number, benchmark, datasets, card)
        unseen, learns = held_out(benchmark, datasets[0]), model_entry(card.model).trains
        card = card.model_copy(update={"labels": [n for n in card.labels if n not in unseen]})
        task = card.build()
        if learns:
            teacher = benchmark.selections("train")[0][0]
            [dataset] = (each for each in datasets if each.name == teacher)
            task.meet(dataset, datasets[0].scorer(benchmark.task).labels)
        data = BenchmarkDataModule(benchmark, datasets, task)
        origin = task.origin() + getattr(task.model, "origin", "")
        return cls(number, card.of(task), task, data, origin, recipe, learns)

    @classmethod
    def stored(
        cls,
        number: int,
        benchmark: Benchmark,
        datasets: Sequence[Dataset],
        path: Path,
        code: str | None,
    ) -> "Fold":
        card, task = load_checkpoint(path, benchmark.task, code)
        labels, learned = datasets[0].scorer(benchmark.task).labels, set(map(plain, card.labels))
        unseen = {label for fold in benchmark.unseen_among(labels) for label in fold}
        if model_entry(card.model).trains and (
            leaked := [n for n in unseen if plain(n) in learned]
        ):
            raise InputError(
                f"{path} trained on {some(sorted(leaked))}, which {benchmark.name} holds out. "
                "Test it on a benchmark with no unseen labels, such as a `@transfer` one."
            )
        data = BenchmarkDataModule(benchmark, datasets, task)
        origin = checksum(path) + getattr(task.model, "origin", "")
        recipe = partial(cls.stored, number, benchmark, datasets, path, code)
        return cls(number, card, task, data, origin, recipe)

    def as_stored(self, path: Path, code: str | None) -> "Fold":
        """With the weights that it saved there: what is tested is what is kept."""
        benchmark, datasets = self.data.benchmark, self.data.datasets
        card, task = load_checkpoint(path, benchmark.task, code)
        recipe = partial(Fold.stored, self.number, benchmark, datasets, path, code)
        return replace(self, card=card, task=task, recipe=recipe, learns=False)

    @property
    def splits(self) -> Sequence[Split]:
        return SPLITS if self.learns else ["test"]

    @property
    def is_probe(self) -> bool:
        return isinstance(self.task.model, Probe)

    def shared(self, method: str, *arguments: Any) -> list[Any]:
        """What that method returns in each process of the team, which each does its share."""
        own = partial(getattr(self, method), *arguments)
        return team.together(own, partial(_bound, self.recipe, method, arguments))

    def prepare(self, quietly: bool) -> list[Any]:
        """Read and decode everything now, so no bad file surfaces after training.

        Returns what the fold starts from, to hash.
        """
        data = self.data
        for split in self.splits:
            subset = data.subset(split)
            minutes = sum(audio.seconds for audio in subset.audio.values()) / 60
            line = f"  {split}: {len(subset.items)} items, {minutes:.0f} min"
            if subset.excluded:
                line += f"; left out {some(subset.excluded, 3)}"
            if not quietly:
                say(line + (" (part of the release)" if subset.partial else ""))
        if self.learns:
            heard = Heard.of(data.subset("train"), data.subset("validation"))
            heard = heard.model_copy(update={"pretrained": self.card.heard.pretrained})
            self.card = self.card.model_copy(update={"heard": heard})
        if not data.benchmark.retests:
            self.card.heard.refuse_to_test(data.benchmark.name, data.subset("test"))
        return [self.origin, self.card.heard.pretrained, self.inputs()]

    def inputs(self) -> list[Any]:
        """Hashes of its encoder and its data. Unlike `origin`, they are the same for every seed."""
        scorer, subsets = self.task.scorer, map(self.data.subset, self.splits)
        hashes = [(scorer.annotations_hash(each.items), each.audio_hash) for each in subsets]
        return [getattr(self.task.model, "origin", ""), hashes]

    def encode(self, keeps_frames: bool) -> None:
        """With `keeps_frames`, also for a later task, so that each file is encoded only once."""
        if self.is_probe:
            self.shared("encode_share", keeps_frames)

    def encode_share(self, keeps_frames: bool) -> None:
        audios = [
            audio for split in self.splits for audio in self.data.subset(split).audio.values()
        ]
        probe, share = self.task.model, audios[team.rank() :: team.size()]
        layers = probe.frame_layers if keeps_frames else probe.needed
        probe.store.fill(share, layers, torch.device(engine.device()))

    def lesson(self) -> list[Any]:
        """All that decides the trained weights, but for the code."""
        splits: list[Split] = ["train", "validation"] if self.learns else []
        scorer, items = self.task.scorer, [self.data.subset(split).items for split in splits]
        references = [[scorer.canonical(item.reference) for item in each] for each in items]
        return [self.card.model_dump(exclude={"training": {"workers"}}), self.origin, references]

    def train(self, folder: Path, workspace: Path, tracker: Tracker) -> dict[str, Any]:
        """Store its checkpoint and history in `folder`, and say how they came about."""
        log = partial(tracker.log_epoch, earlier=self.number * self.card.training.epochs)
        resume_file = of_fold(workspace / "resume.ckpt", self.number)

        def save(step: int | None, path: Path | None = None) -> None:
            path = path or workspace / STEPS_FOLDER / f"step-{step}.ckpt"
            card = self.card.model_copy(update={"step": step})
            save_checkpoint(card, self.task.state_dict(), of_fold(path, self.number))

        kept = Keeper(self.task, resume_file, log, save)
        if self.learns:
            train(self.data, kept, partial(_data_of, self.recipe))
        save(kept.best_epoch * self.card.training.epoch_steps or None, folder / CHECKPOINT_FILE)
        if (workspace / STEPS_FOLDER).exists():
            shutil.copytree(workspace / STEPS_FOLDER, folder / STEPS_FOLDER, dirs_exist_ok=True)
        if kept.history:
            write_table(of_fold(folder / HISTORY_FILE, self.number), kept.history)
        return kept.provenance

    def answer_share(self, labels: Sequence[str]) -> Share:
        """For this process's test items. No item is in two shares."""
        self.task.ask(labels)
        recordings = self.data.recordings("test", team.rank(), team.size())
        with engine.quiet_trainer() as trainer:
            started = time.monotonic()
            answers: Any = trainer.predict(self.task, recordings) if len(recordings) else []
        return Share(
            dict(answers), time.monotonic() - started, getattr(self.task, "remembered", {})
        )


def _prepared(recipe: Callable[[], Fold]) -> Fold:
    fold = recipe()
    fold.prepare(quietly=True)
    return fold


def _data_of(recipe: Callable[[], Fold]) -> BenchmarkDataModule:
    return _prepared(recipe).data


def _bound(recipe: Callable[[], Fold], method: str, arguments: Sequence[Any]) -> Callable[[], Any]:
    return partial(getattr(_prepared(recipe), method), *arguments)
