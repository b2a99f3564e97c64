"""How a process of ours starts and stops."""

import atexit
import ctypes
import gc
import os
import platform
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from types import FrameType

GRACE_SECONDS = 6
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # of malloc.h


@contextmanager
def imports_only() -> Iterator[None]:
    """Searching for garbage, where there is none, is a quarter of the time to import Lightning."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def reuse_memory() -> None:
    """glibc hands large tensors back after each step. Faulting them in again can double a step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 256 << 20)


def take_over() -> None:
    """Set up a process that runs nothing but musicbench."""
    atexit.register(gc.freeze)  # or the exit searches them all once more
    _stop_on_signals()


def _stop_on_signals() -> None:
    """Unwind, so that children end and W&B is told. Whatever then dawdles is cut short."""

    def stop(number: int, frame: FrameType | None) -> None:
        last_resort = Timer(GRACE_SECONDS, os._exit, [128 + number])
        last_resort.daemon = True
        last_resort.start()
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)
