"""What the loaders yield: random windows to train on, whole recordings to evaluate."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

if TYPE_CHECKING:  # `predict` should not wait for mirdata
    from musicbench.datamodules.splits import Subset

Target = Callable[[Any, float], Tensor]
"""From an item's reference and a window's start in seconds to the window's training target."""


class Recording(NamedTuple):
    id: str
    audio: Tensor  # [samples]
    reference: Any


class RandomWindows(Dataset[tuple[Tensor, Tensor]]):
    """An endless supply of (audio, target), with every second of the split equally likely.

    Window `n` depends on `n` and the seed alone, so neither workers nor a restart change a run.
    """

    def __init__(self, subset: "Subset", window: int, target: Target, seed: int) -> None:
        self.subset, self.window, self.target, self.seed = subset, window, target, seed
        self.ends = np.cumsum([subset.audio[item.id].samples for item in subset.items])

    def __getitem__(self, number: int) -> tuple[Tensor, Tensor]:
        random = np.random.default_rng([self.seed, number])
        item = self.subset.items[self.ends.searchsorted(random.integers(self.ends[-1]), "right")]
        audio = self.subset.audio[item.id]
        start = int(random.integers(max(0, audio.samples - self.window) + 1))
        samples = torch.from_numpy(audio.read(start, self.window))
        return samples, self.target(item.reference, start / audio.sample_rate)


class Recordings(Dataset[Recording]):
    def __init__(self, subset: "Subset") -> None:
        self.subset = subset

    def __len__(self) -> int:
        return len(self.subset.items)

    def __getitem__(self, index: int) -> Recording:
        item = self.subset.items[index]
        samples = torch.from_numpy(self.subset.audio[item.id].read())
        return Recording(item.id, samples, item.reference)
