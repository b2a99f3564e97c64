"""The LightningDataModule: a benchmark's splits as windows and targets."""

from typing import Any, Protocol

import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from musicbench.benchmark import Benchmark, Split
from musicbench.datamodules import base
from musicbench.datamodules.splits import Subset, annotated, with_audio
from musicbench.datamodules.windows import RandomWindows, Recordings
from musicbench.errors import InputError, some
from musicbench.progress import usable_cores
from musicbench.scoring.scorer import Scorer
from musicbench.settings import Training


class Consumer(Protocol):
    """What a task tells its DataModule."""

    scorer: Scorer
    settings: Training
    sample_rate: int
    window: int

    def target(self, reference: Any, start: float) -> Tensor: ...


class BenchmarkDataModule(LightningDataModule):
    """Serves any benchmark to any task.

    Training batches are random windows. Validation and test batches are single whole recordings,
    so no item's prediction can depend on the batch size or on its neighbours.
    """

    def __init__(self, benchmark: Benchmark, dataset: base.Dataset, task: Consumer) -> None:
        super().__init__()
        self.benchmark, self.dataset, self.task = benchmark, dataset, task
        self.subsets: dict[Split, Subset] = {}

    def subset(self, split: Split) -> Subset:
        """One split, with its audio in the cache."""
        if split not in self.subsets:
            subset = annotated(self.benchmark, self.dataset, split, self.task.scorer.annotation)
            subset = with_audio(subset, self.dataset, self.task.sample_rate)
            if not subset.items:
                reasons = some((f"{item}: {why}" for item, why in subset.excluded.items()), 2)
                raise InputError(
                    f"{self.dataset.home} holds no usable {split} item for {self.benchmark.name}"
                    f"{f' ({reasons})' if reasons else ''}. To get them: {self.dataset.how_to_get}"
                )
            self.subsets[split] = subset
        return self.subsets[split]

    def train_dataloader(self) -> DataLoader:
        """The next epoch's windows. Train with `reload_dataloaders_every_n_epochs=1`."""
        task, settings = self.task, self.task.settings
        windows = RandomWindows(self.subset("train"), task.window, task.target, settings.seed)
        first = self.trainer.global_step * settings.batch_size if self.trainer else 0
        numbers = range(first, first + settings.epoch_steps * settings.batch_size)
        return self._loader(windows, sampler=numbers, batch_size=settings.batch_size)

    def val_dataloader(self) -> DataLoader:
        return self._recordings("validation")

    def test_dataloader(self) -> DataLoader:
        return self._recordings("test")

    def predict_dataloader(self) -> DataLoader:
        return self._recordings("test")

    def _recordings(self, split: Split) -> DataLoader:
        return self._loader(Recordings(self.subset(split)), batch_size=None, collate_fn=_unchanged)

    def _loader(self, dataset: Dataset, **options: Any) -> DataLoader:
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        workers = self.task.settings.workers
        if workers is None:  # on a CPU, workers would only take cores from the model
            workers = min(4, usable_cores() - 1) if on_gpu else 0
        # With a generator of its own, starting a loader does not disturb the augmentation's.
        return DataLoader(
            dataset, num_workers=workers, pin_memory=on_gpu, generator=torch.Generator(), **options
        )


def _unchanged(recording: Any) -> Any:
    return recording
