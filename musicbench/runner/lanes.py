"""Benchmarks side by side on one machine. Each gets a process a device, running `runner.worker`."""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from lightning.fabric.plugins.environments.lightning import find_free_network_port

from musicbench.errors import Fault
from musicbench.results import ledger
from musicbench.runner.chain import Chain, Outcome
from musicbench.runner.faults import LESS_MEMORY
from musicbench.runner.hardware import Hardware, visible_gpus

ORDER_FILE, OUTCOMES_FILE = "order.pickle", "outcomes.pickle"
GRACE_SECONDS, POLL_SECONDS = 3, 0.05


def side_by_side(
    chains: Sequence[Chain], hardware: Hardware
) -> Generator[tuple[str, Outcome], None, None]:
    """The largest go first, and each lane takes the next as it comes free.

    One that another run is working on goes to the back, and is then waited for.
    """
    ordered = sorted(chains, key=lambda chain: -chain.first.size)
    waiting = deque((chain, False) for chain in ordered)
    free = hardware.lanes([chain.first.most_devices for chain in ordered])
    threads = max(1, torch.get_num_threads() // sum(map(len, free)))
    crews: list[Crew] = []
    try:
        while waiting or crews:
            while waiting and free:
                crews.append(Crew(*waiting.popleft(), free.pop(0), hardware.ddp, threads))
            time.sleep(POLL_SECONDS)
            for crew in [each for each in crews if each.has_ended()]:
                stop([crew])
                crews.remove(crew)
                free.append(crew.lane)
                if (outcomes := crew.outcomes()) is None:
                    waiting.append((crew.chain, True))
                yield from (outcomes or {}).items()
    finally:
        stop(crews)


class Crew:
    """The processes of one chain. Several are a team, with the variables that `torchrun` sets."""

    def __init__(
        self, chain: Chain, wait: bool, lane: list[int], strategy: str, threads: int
    ) -> None:
        self.chain, self.lane, self.scratch = chain, lane, TemporaryDirectory()
        Path(self.scratch.name, ORDER_FILE).write_bytes(pickle.dumps((chain, wait, strategy)))
        devices = lane[: chain.first.most_devices]
        shared = {
            "TORCH_CPP_LOG_LEVEL": "ERROR",  # or DDP warns that it found no unused weights
            **os.environ,
            "PYTHONPATH": os.pathsep.join(each or os.curdir for each in sys.path),
            "CUDA_VISIBLE_DEVICES": visible_gpus(devices),
            "MASTER_ADDR": "127.0.0.1",
            "MASTER_PORT": str(find_free_network_port()),
            "GROUP_RANK": "0",
            **dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(len(devices))),
            **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)),
        }
        self.processes = [
            subprocess.Popen(
                [sys.executable, "-P", "-m", "musicbench.runner.worker", self.scratch.name],
                env=shared | dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)),
                stdin=subprocess.PIPE,  # its end tells the worker that we have died
                stdout=2,  # standard output is for results
                start_new_session=True,
            )
            for rank in range(len(devices))
        ]
        self.exit_code = 0

    def has_ended(self) -> bool:
        codes = [process.poll() for process in self.processes]
        self.exit_code = min(filter(None, codes), default=0)
        return None not in codes or bool(self.exit_code)

    def outcomes(self) -> dict[str, Outcome] | None:
        """None if it was busy."""
        with self.scratch:
            file = Path(self.scratch.name, OUTCOMES_FILE)
            outcomes = pickle.loads(file.read_bytes()) if file.exists() else {}
        if outcomes is None:
            return None
        fault = Fault(f"Its process ended with code {self.exit_code}. See the messages above.")
        if self.exit_code == -signal.SIGKILL:
            fault = Fault(f"Its process was killed, most often for lack of memory. {LESS_MEMORY}")
        for label in self.chain.jobs.keys() - outcomes.keys():
            outcomes[label] = fault
            ledger.note(self.chain.jobs[label].slot, "failed", str(fault))
        return outcomes


def stop(crews: Sequence[Crew]) -> None:
    """Ask them to end, and then end whatever they left."""
    processes = [process for crew in crews for process in crew.processes]
    deadline = time.monotonic() + GRACE_SECONDS
    for process in processes:
        process.terminate()
    for process in processes:
        with suppress(subprocess.TimeoutExpired):
            process.wait(deadline - time.monotonic())
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
