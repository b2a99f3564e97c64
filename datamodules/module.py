"""The LightningDataModule: a benchmark's splits as windows and targets."""

from typing import Any, Protocol

import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader

from musicbench.benchmark import Benchmark, Split
from musicbench.datamodules import base
from musicbench.datamodules.splits import Subset, annotated, at_most, with_audio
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
            if hours := getattr(self.task.settings, f"{split}_hours", None):
                subset = at_most(subset, self.dataset, hours)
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
        on_gpu = self.trainer is not None and self.trainer.strategy.root_device.type == "cuda"
        workers = settings.workers
        if workers is None:  # on a CPU, workers would only take cores from the model
            workers = min(4, usable_cores() - 1) if on_gpu else 0
        return DataLoader(
            windows,
            settings.batch_size,
            sampler=numbers,
            num_workers=workers,
            pin_memory=on_gpu,
            generator=torch.Generator(),  # or starting it would disturb the augmentation's draws
        )

    def val_dataloader(self) -> DataLoader:
        return self._recordings("validation")

    def test_dataloader(self) -> DataLoader:
        return self._recordings("test")

    def predict_dataloader(self) -> DataLoader:
        return self._recordings("test")

    def _recordings(self, split: Split) -> DataLoader:
        # No workers: this only copies from the cache, and a long piece would fill shared memory.
        return DataLoader(Recordings(self.subset(split)), batch_size=None, collate_fn=_unchanged)


def _unchanged(recording: Any) -> Any:
    return recording
