"""`musicbench run`."""

from collections.abc import Mapping, Sequence
from typing import Any

from musicbench.files import PathLike
from musicbench.results.record import Result
from musicbench.runner.execute import execute_all
from musicbench.runner.hardware import Devices, Hardware
from musicbench.runner.request import jobs_for


def run(
    *targets: str,
    all: bool = False,
    data: PathLike | None = None,
    model: str | None = None,
    encoder: Any = None,
    trust_remote_code: bool = False,
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
    out: PathLike = "results",
    quick: bool = False,
    degrade: str | Sequence[str] = (),
    seeds: int = 1,
    devices: Devices = "auto",
    precision: str | int | None = None,
    strategy: str = "auto",
    force: bool = False,
    wandb_project: str | None = None,
) -> list[Result]:
    """Train a model on each benchmark, test the epoch that validation chose, and store the result.

    Args:
        targets: Benchmarks (`tempo/gtzan`), tasks (`tempo`) or suites (`demo`).
        all: In place of targets: every benchmark whose data is found; with no data, on `synth`.
        data: The folder of datasets. By default `MUSICBENCH_DATA`.
        model: By default each task's own. Benchmarks of tasks that it cannot do are passed over.
            Your own is `package.module:Class` or `file.py:Class`.
        encoder: Probe this in place of training a model: a Hugging Face id or folder, a HEAR
            module, an X-ARES file, `module:callable`, or such a callable itself.
        trust_remote_code: Let a Hugging Face encoder run the code that it comes with.
        settings: Changes to the training's or the model's settings, such as `{"lr": 3e-4}`.
        name: Names the results' folder and the W&B group. By default made from model and settings.
        out: Results go to `<out>/<name>/<task>/<dataset>`.
        quick: Train briefly, and mark the results so.
        degrade: Also test on worse audio: `mp3=64,32`, `noise` for its usual levels, or `all`.
        seeds: Repeat each benchmark with this many seeds, counting up from the setting `seed`.
        devices: As in Lightning: a count, or indices. By default every GPU, or one CPU process.
        precision: Of the training, as in Lightning. Testing is always in float32.
        strategy: `auto` gives each benchmark a device, and spare ones to the largest. `ddp` gives
            each all of them in turn, and `single_device` never more than one.
        force: Train again, and replace whatever result is there.
        wandb_project: Log online to this project. By default `WANDB_PROJECT`, or else offline.

    Raises:
        InputError: The request cannot be run. Nothing was trained.
        Incomplete: Some benchmarks failed. Its `results` holds the others.
    """
    hardware = Hardware(devices, strategy)
    jobs = jobs_for(
        targets,
        all=all,
        data=data,
        model=model,
        encoder=encoder,
        trust_remote_code=trust_remote_code,
        settings=settings,
        name=name,
        out=out,
        quick=quick,
        degrade=degrade,
        seeds=seeds,
        precision=precision,
        force=force,
    )
    return execute_all(jobs, hardware, wandb_project)
