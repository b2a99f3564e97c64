"""Shared by the timing scripts. Machines are noisy, so they report ratios taken in one run."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of a few tries."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process and the children that it waits for."""

    def spent() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started = spent()
    work()
    return spent() - started


def command(*arguments: object) -> Callable[[], object]:
    line = [sys.executable, "-m", "musicbench", *map(str, arguments)]
    return lambda: subprocess.run(line, check=True, capture_output=True)
