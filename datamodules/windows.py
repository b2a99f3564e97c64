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


class RandomWindows(Dataset[tuple[Tensor, ...]]):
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

    def __getitem__(self, number: int) -> tuple[Tensor, ...]:
        task, random = self.task, np.random.default_rng([self.seed, number])
        item = self.subset.items[self.ends.searchsorted(random.integers(self.ends[-1]), "right")]
        audio, factors = self.subset.audio[item.id], task.stretches or task.slowdowns or [1.0]
        factor, rate = factors[int(random.integers(len(factors)))], audio.sample_rate
        start = int(random.integers(max(0, audio.samples - int(task.training_window / factor)) + 1))
        samples = audio.read(start, math.ceil(task.training_window / min(factors)))
        target = task.target(task.stretched(item.reference, factor), factor * start / rate)
        parts = [torch.from_numpy(samples), target]
        if task.stretches or task.slowdowns:
            parts.append(torch.tensor(factor))
        if task.whole_clips and not task.stretches:
            parts.append(torch.tensor(min(math.ceil(audio.samples * factor), task.training_window)))
        return tuple(parts)


class Recordings(Dataset[Recording]):
    def __init__(self, subset: "Subset") -> None:
        self.subset = subset

    def __len__(self) -> int:
        return len(self.subset.items)

    def __getitem__(self, index: int) -> Recording:
        item = self.subset.items[index]
        audio = self.subset.audio[item.id]
        return Recording(item.id, torch.from_numpy(audio.read()), item.reference, audio.key)
