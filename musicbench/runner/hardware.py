"""`--devices` and `--strategy`: which devices a command uses, and how benchmarks share them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from musicbench.errors import InputError, unknown
from musicbench.progress import usable_cores

Devices = int | str | Sequence[int]

# Plain `ddp` looks for unused weights too: several models leave a head or a layer out of a step.
DDP = "ddp_find_unused_parameters_true"
STRATEGIES = "auto", "single_device", "ddp", DDP, "ddp_find_unused_parameters_false"


@dataclass(frozen=True)
class Hardware:
    devices: Devices = "auto"
    strategy: str = "auto"

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise unknown("strategy", self.strategy, STRATEGIES)
        self._asked()

    @property
    def ddp(self) -> str:
        return self.strategy if self.strategy.startswith("ddp_") else DDP

    def indices(self) -> list[int]:
        """Of this machine's GPUs, or without any, of as many CPU processes."""
        gpus, asked = torch.cuda.device_count(), self._asked()
        chosen = list(range(gpus or 1)) if asked is None else asked
        if gpus and max(chosen) >= gpus:
            raise InputError(f"--devices {self.devices} asks for more than the {gpus} GPUs here.")
        if not gpus and len(chosen) > max(2, 2 * usable_cores()):
            raise InputError(f"There is no GPU here, and too few cores for {len(chosen)} devices.")
        return chosen

    def lanes(self, widest: Sequence[int]) -> list[list[int]]:
        """The devices in groups that each work on one benchmark at a time.

        `widest` is the most that each benchmark can use, the largest benchmark's first.
        """
        devices = self.indices()
        if self.strategy.startswith("ddp"):
            return [devices]
        lanes = [[device] for device in devices[: len(widest)]]
        for device in devices[len(widest) :] if self.strategy == "auto" else []:
            if roomy := [
                each for each, most in zip(lanes, widest, strict=True) if len(each) < most
            ]:
                min(roomy, key=len).append(device)
        return lanes

    def _asked(self) -> list[int] | None:
        """As Lightning reads it: `2` is a count, and `0,2` or `2,` are indices."""
        given = self.devices
        text = str(given) if isinstance(given, int | str) else f"{','.join(map(str, given))},"
        if text.strip().lower() in ("auto", "all", "-1"):
            return None
        parts = [part.strip() for part in text.strip(" []").split(",") if part.strip()]
        if parts and all(part.isdecimal() and len(part) < 5 for part in parts):
            numbers = list(map(int, parts))
            chosen = numbers if "," in text or "[" in text else list(range(numbers[0]))
            if chosen and len(set(chosen)) == len(chosen):
                return chosen
        raise InputError(
            f"--devices takes auto, a count such as 2, or indices such as 0,2: not {given}."
        )


def visible_gpus(indices: Sequence[int]) -> str:
    """`CUDA_VISIBLE_DEVICES` for a child that is to see only these of our GPUs."""
    if not torch.cuda.device_count():
        return ""
    ours = os.environ.get("CUDA_VISIBLE_DEVICES")
    return ",".join(ours.split(",")[index].strip() if ours else str(index) for index in indices)
