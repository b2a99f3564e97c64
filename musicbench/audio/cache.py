"""Decoded audio on disk, keyed by the file's content and the decoding settings."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from musicbench.arrays import cached_array, mapped
from musicbench.audio.decode import decode
from musicbench.errors import BadFile, Fault
from musicbench.files import content_hash, digest

DECODING = "to the end, mean of channels, soxr HQ, float32"  # change it whenever `decode` changes


@dataclass(frozen=True)
class CachedAudio:
    """A recording that stays on disk until a window of it is asked for."""

    entry: Path
    offset: int  # of its first sample, in bytes
    samples: int
    sample_rate: int
    source_hash: str

    @property
    def key(self) -> str:
        """Stands for these very samples."""
        return self.entry.stem

    @property
    def seconds(self) -> float:
        return self.samples / self.sample_rate

    def read(self, start: int = 0, length: int | None = None) -> np.ndarray:
        """`length` samples from `start`, with zeros past the end. By default, all of them."""
        window = np.empty(self.samples if length is None else length, dtype=np.float32)
        self.read_into(window, start)
        return window

    def read_into(self, window: np.ndarray, start: int) -> None:
        present = window[: max(0, self.samples - start)]
        window[len(present) :] = 0
        # Read, not mapped: a map would count every page read as this process's memory.
        with self.entry.open("rb") as stream:
            stream.seek(self.offset + start * window.itemsize)
            if stream.readinto(present.data) < present.nbytes:
                raise Fault(f"{self.entry} was cut short while in use. Repeat the command.")


def cache_audio(path: Path, sample_rate: int) -> CachedAudio:
    return cache_samples(path, sample_rate, DECODING, lambda: decode(path, sample_rate))


def cache_samples(
    path: Path, sample_rate: int, method: object, compute: Callable[[], np.ndarray]
) -> CachedAudio:
    """What `compute` makes of the file. `method` tells that from all else that is made of it."""
    if not path.is_file():
        raise BadFile(path, "is missing.")
    source_hash = content_hash(path)
    key = digest(source_hash, sample_rate, method)
    entry = cached_array("audio", key, lambda: np.asarray(compute(), np.float32))
    samples = mapped(entry)
    return CachedAudio(entry, samples.offset, len(samples), sample_rate, source_hash)
