"""Decoded audio on disk, keyed by the file's content and the decoding settings."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

import numpy as np

from musicbench.audio.decode import decode
from musicbench.errors import BadFile
from musicbench.files import cache_folder, content_hash, digest, whole

DECODING = "no seeks, mean of channels, soxr HQ, float32"  # change it whenever `decode` changes
_PARSING = Lock()


@dataclass(frozen=True)
class CachedAudio:
    """A recording that stays on disk until a window of it is asked for."""

    entry: Path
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
        window = np.zeros(self.samples if length is None else length, dtype=np.float32)
        # Mapped anew each time: a lasting map would count every page read as this process's memory.
        part = mapped(self.entry)[start : start + len(window)]
        window[: len(part)] = part
        return window


def mapped(entry: Path) -> np.ndarray:
    # NumPy reads the header with `ast`, which in Python 3.11 can fail if two threads are in it.
    with _PARSING:
        return np.load(entry, mmap_mode="r")


def cache_audio(path: Path, sample_rate: int) -> CachedAudio:
    return cache_samples(path, sample_rate, DECODING, lambda: decode(path, sample_rate))


def cache_samples(
    path: Path, sample_rate: int, method: object, compute: Callable[[], np.ndarray]
) -> CachedAudio:
    """What `compute` makes of the file. `method` tells that from all else that is made of it."""
    if not path.is_file():
        raise BadFile(path, "is missing.")
    source_hash = content_hash(path)
    entry = cached_array("audio", digest(source_hash, sample_rate, method), compute)
    return CachedAudio(entry, len(mapped(entry)), sample_rate, source_hash)


def cached_array(kind: str, key: str, compute: Callable[[], np.ndarray]) -> Path:
    """The `.npy` file that holds `compute()`. It is written if absent or cut short."""
    entry = cache_folder() / kind / key[:2] / f"{key}.npy"
    try:
        mapped(entry)
    except (FileNotFoundError, EOFError, ValueError):
        array = compute()
        with whole(entry) as scratch:
            np.save(scratch, array)
    return entry


def cached_copy(kind: str, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """The same array, in memory."""
    return np.array(mapped(cached_array(kind, key, compute)))
