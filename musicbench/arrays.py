"""Arrays in the cache: `.npy` files that end in a checksum, so that no damage reaches a score."""

import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from threading import Lock
from types import SimpleNamespace
from typing import Any

import numpy as np
from xxhash import xxh3_64

from musicbench.files import cache_folder, exclusively, whole
from musicbench.progress import warn

CHECKSUM_BYTES, BLOCK_BYTES = 8, 1 << 20
_PARSING = Lock()


def cached_array(kind: str, key: str, compute: Callable[[], np.ndarray]) -> Path:
    """The file that holds `compute()`. Of all runs that share the cache, one computes it."""
    entry = cache_folder() / kind / key[:2] / f"{key}.npy"
    if not is_sound(entry):
        with exclusively(entry.parent):
            if not is_sound(entry):
                store_array(entry, compute())
    return entry


def cached_copy(kind: str, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """The same array, in memory."""
    return np.array(mapped(cached_array(kind, key, compute)))


def mapped(entry: Path) -> np.memmap:
    # NumPy reads the header with `ast`, which in Python 3.11 can fail if two threads are in it.
    with _PARSING:
        return np.load(entry, mmap_mode="r")


def store_array(entry: Path, array: np.ndarray) -> None:
    if entry.exists() and not is_sound(entry):
        warn(f"{entry} was damaged, and is made again. If that recurs, move MUSICBENCH_CACHE.")
    checksum = xxh3_64()
    with whole(entry) as scratch, scratch.open("wb") as stream:

        def write(block: bytes) -> None:
            checksum.update(block)
            stream.write(block)

        summing: Any = SimpleNamespace(write=write)
        np.save(summing, array)
        stream.write(checksum.digest())


def is_sound(entry: Path) -> bool:
    try:
        status = entry.stat()
        return _matches(entry, status.st_size, status.st_ino, status.st_ctime_ns)
    except FileNotFoundError:
        return False


@lru_cache(maxsize=1 << 20)
def _matches(entry: Path, size: int, *version: int) -> bool:
    """Each version of a file is read once a process."""
    checksum, content = xxh3_64(), size - CHECKSUM_BYTES
    with entry.open("rb") as stream:
        for _ in range(math.ceil(content / BLOCK_BYTES)):
            checksum.update(stream.read(min(BLOCK_BYTES, content - stream.tell())))
        return stream.read() == checksum.digest()
