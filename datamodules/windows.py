"""What the loaders yield: random windows to train on, whole recordings to evaluate."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

if TYPE_CHECKING:  # `predict` should not wait for mirdata
    from musicbench.datamodules.splits import Subset


class Learner(Protocol):
    """What a task says of its training windows."""

    training_window: int
    whole_clips: bool
    stretches: Sequence[float]
    slowdowns: Sequence[float]

    def target(self, reference: Any, start: float) -> Tensor: ...

    def stretched(self, reference: Any, factor: float) -> Any: ...

    def emphasis(self, references: Sequence[Any]) -> np.ndarray: ...


class Recording(NamedTuple):
    id: str
    audio: Tensor  # [samples]
    reference: Any
    key: str | None = None  # of the audio in the cache


class RandomWindows(Dataset[list[Tensor]]):
    """An endless supply of (audio, target), with every second of the split equally likely.

    With `stretches` or `slowdowns` the factor follows, and there is enough audio for any of them.
    With `whole_clips` the length comes last, and every item is equally likely.
    Window `n` depends on `n` and the seed alone, so neither workers nor a restart change a run.
    """

    def __init__(self, subset: "Subset", task: Learner, seed: int) -> None:
        self.subset, self.task, self.seed = subset, task, seed
        lengths = np.array([subset.audio[item.id].samples for item in subset.items])
        emphasis = task.emphasis([item.reference for item in subset.items])
        sizes = task.training_window if task.whole_clips else lengths
        self.ends = np.cumsum(np.ceil(sizes * emphasis).astype(int))

    def __getitem__(self, numbers: Sequence[int]) -> list[Tensor]:
        """A whole batch, read straight into one array."""
        task = self.task
        factors = task.stretches or task.slowdowns or [1.0]
        audio = np.empty((len(numbers), math.ceil(task.training_window / min(factors))), np.float32)
        drawn = (self._draw(n, factors, row) for n, row in zip(numbers, audio, strict=True))
        targets, chosen, lengths = zip(*drawn, strict=True)
        batch = [torch.from_numpy(audio), torch.stack(targets)]
        if task.stretches:
            return [*batch, torch.tensor(chosen)]
        batch += [torch.tensor(chosen, dtype=torch.float64)] * bool(task.slowdowns)
        return batch + [torch.tensor(lengths)] * task.whole_clips

    def _draw(
        self, number: int, factors: Sequence[float], samples: np.ndarray
    ) -> tuple[Tensor, float, int]:
        task, random = self.task, np.random.default_rng([self.seed, number])
        item = self.subset.items[self.ends.searchsorted(random.integers(self.ends[-1]), "right")]
        audio, factor = self.subset.audio[item.id], factors[int(random.integers(len(factors)))]
        start = int(random.integers(max(0, audio.samples - int(task.training_window / factor)) + 1))
        audio.read_into(samples, start)
        seconds = factor * start / audio.sample_rate
        target = task.target(task.stretched(item.reference, factor), seconds)
        return target, factor, min(math.ceil(audio.samples * factor), task.training_window)


class Recordings(Dataset[Recording]):
    def __init__(self, subset: "Subset") -> None:
        self.subset = subset

    def __len__(self) -> int:
        return len(self.subset.items)

    def __getitem__(self, index: int) -> Recording:
        item = self.subset.items[index]
        audio = self.subset.audio[item.id]
        return Recording(item.id, torch.from_numpy(audio.read()), item.reference, audio.key)
