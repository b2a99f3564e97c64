"""Messages and progress bars. They go to standard error, which leaves the output to results."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

T = TypeVar("T")
U = TypeVar("U")

# Without markup, a file named `[cel][cla]0001__1.wav` prints as it is.
console = Console(stderr=True, markup=False, highlight=False, emoji=False)


_speaker = ""


def share_terminal(speaker: str) -> None:
    """For a process among several: no bars, and each line says whose it is."""
    global _speaker
    _speaker = speaker


def say(message: str, style: str | None = None) -> None:
    if _speaker:
        message = f"{_speaker}: {'started' if message == _speaker else message.strip()}"
    console.print(message, style=style, soft_wrap=True)


def warn(message: str) -> None:
    say(f"Warning: {message}", "yellow")


def progress_bar() -> Progress:
    is_hidden = bool(_speaker) or not console.is_terminal
    return Progress(console=console, transient=True, disable=is_hidden, redirect_stdout=False)


def usable_cores() -> int:
    """The cores that this process may use, which on a cluster is fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    work: Callable[[T], U], inputs: Sequence[T], description: str, threads: int | None = None
) -> list[U]:
    """Map `work` over `inputs` under a progress bar. Decoders and NumPy release the GIL."""
    pool = ThreadPoolExecutor(threads or min(usable_cores(), 16))
    try:
        with progress_bar() as bar:
            return list(
                bar.track(
                    (map if threads == 1 else pool.map)(work, inputs),
                    len(inputs),
                    description=description,
                )
            )
    finally:
        pool.shutdown(cancel_futures=True)
