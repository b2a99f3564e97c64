"""The LightningDataModule: a benchmark's splits as windows and targets."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch
from lightning.pytorch import LightningDataModule
from torch.utils.data import DataLoader

from musicbench.benchmark import Benchmark, Split
from musicbench.datamodules import base
from musicbench.datamodules.hearing import hearing
from musicbench.datamodules.splits import Subset, annotated, at_most, with_audio, without
from musicbench.datamodules.windows import Learner, RandomWindows, Recordings
from musicbench.errors import InputError, some
from musicbench.progress import usable_cores
from musicbench.scoring.scorer import Scorer
from musicbench.settings import Training


class Consumer(Learner, Protocol):
    """What a task tells its DataModule."""

    scorer: Scorer
    settings: Training
    sample_rate: int
    features: str | None


class BenchmarkDataModule(LightningDataModule):
    """Serves any benchmark to any task.

    Training batches are random windows. Validation and test batches are single whole recordings,
    so no item's prediction can depend on the batch size or on its neighbours.
    """

    def __init__(
        self, benchmark: Benchmark, datasets: Sequence[base.Dataset], task: Consumer
    ) -> None:
        """`datasets` holds the benchmark's own first, then any others that train or validate."""
        super().__init__()
        self.benchmark, self.datasets, self.task = benchmark, datasets, task
        self.dataset = datasets[0]
        self.subsets: dict[Split, Subset] = {}
        self._annotated: dict[Split, Subset] = {}

    def share(self, read: tuple[dict[Split, Subset], dict[Split, Subset]]) -> None:
        """Keep the splits in these dicts, where another module may already have put them."""
        self.subsets, self._annotated = read

    def annotated(self, split: Split) -> Subset:
        """One split in full, with references but no audio."""
        if split not in self._annotated:
            annotation = self.task.scorer.annotation
            self._annotated[split] = annotated(self.benchmark, self.datasets, split, annotation)
        return self._annotated[split]

    def subset(self, split: Split) -> Subset:
        """One split, with its audio in the cache."""
        if split not in self.subsets:
            subset = self.annotated(split)
            names = {name for name, _ in self.benchmark.selections(split)}
            sources = [dataset for dataset in self.datasets if dataset.name in names]
            self._refuse_absent(sources, split, subset)  # before hours of decoding
            for dataset in sources:
                dataset.prepare_audio()
            hours = getattr(self.task.settings, f"{split}_hours", None)
            degradation = self.benchmark.degradation if split == "test" else None
            hear = hearing(self.task.sample_rate, self.task.features, degradation)
            subset = with_audio(at_most(subset, hours) if hours else subset, hear)
            if (
                split != "test"
                and self.benchmark.test.share != (0, 1)
                and not self.benchmark.retests
            ):
                subset = self._without_copies_of_test_items(subset)
            if not (hours and subset.items):  # a cap may leave a dataset out
                self._refuse_absent(sources, split, subset)
            self.subsets[split] = subset
        return self.subsets[split]

    def train_dataloader(self) -> DataLoader:
        """The next epoch's windows. Train with `reload_dataloaders_every_n_epochs=1`."""
        task, settings = self.task, self.task.settings
        windows = RandomWindows(self.subset("train"), task, settings.seed)
        first = self.trainer.global_step * settings.batch_size if self.trainer else 0
        # The processes split each batch, so it is the same on any number of them.
        rank, size = self._place()
        starts = (first + step * settings.batch_size for step in range(settings.epoch_steps))
        batches = [list(range(at + rank, at + settings.batch_size, size)) for at in starts]
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        workers = settings.workers
        if workers is None:  # on a CPU, workers would only take cores from the model
            workers = min(4, usable_cores() - 1) if on_gpu else 0
        return DataLoader(
            windows,
            batch_size=None,
            sampler=batches,
            num_workers=workers,
            pin_memory=on_gpu,
            generator=torch.Generator(),  # or starting it would disturb the augmentation's draws
        )

    def val_dataloader(self) -> DataLoader:
        """A process with no item of its own repeats the first, which still counts once."""
        rank, size = self._place()
        return self.recordings(
            "validation", rank * (rank < len(self.subset("validation").items)), size
        )

    def test_dataloader(self) -> DataLoader:
        return self.recordings("test")

    def predict_dataloader(self) -> DataLoader:
        return self.recordings("test")

    def _without_copies_of_test_items(self, subset: Subset) -> Subset:
        """Where the split is ours, a file that a release holds twice may fall on both sides."""
        tested = {audio.source_hash: item for item, audio in self.subset("test").audio.items()}
        twins = {item: tested.get(audio.source_hash) for item, audio in subset.audio.items()}
        return without(
            subset, {i: f"is a copy of the test item {t}." for i, t in twins.items() if t}
        )

    def _refuse_absent(self, sources: Sequence[base.Dataset], split: Split, subset: Subset) -> None:
        present = {subset.tracks[item.id].dataset_name for item in subset.items}
        for dataset in (each for each in sources if each.name not in present):
            own = (i for i in subset.excluded if len(sources) == 1 or i.startswith(dataset.name))
            reasons = some((f"{item}: {subset.excluded[item]}" for item in own), 2)
            raise InputError(
                f"{dataset.home} holds no usable {split} item for {self.benchmark.name}"
                f"{f' ({reasons})' if reasons else ''}. To get them: {dataset.how_to_get}"
            )

    def recordings(self, split: Split, first: int = 0, step: int = 1) -> DataLoader:
        # No workers: this only copies from the cache, and a long piece would fill shared memory.
        every = Recordings(self.subset(split))
        share = range(first, len(every), step)
        return DataLoader(every, batch_size=None, sampler=share, collate_fn=_unchanged)

    def _place(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)


def _unchanged(recording: Any) -> Any:
    return recording
