"""`musicbench eval`."""

import glob
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from musicbench.datamodules.locate import data_folder, datasets_to_test
from musicbench.encoders.opening import forget
from musicbench.errors import BadFile, InputError
from musicbench.files import PathLike, checksum, digest, flattened
from musicbench.registry import TASKS
from musicbench.results.record import Result
from musicbench.results.store import Slot
from musicbench.runner.cards import versions
from musicbench.runner.checkpoint import checkpoint_file, read_checkpoint
from musicbench.runner.execute import execute_all
from musicbench.runner.hardware import Devices, Hardware
from musicbench.runner.job import Job, with_degraded
from musicbench.runner.plan import make_plan
from musicbench.runner.sweep import plot_steps


def evaluate(
    *targets: str,
    checkpoint: PathLike | Iterable[PathLike],
    code: str | None = None,
    data: PathLike | None = None,
    name: str | None = None,
    out: PathLike = "results",
    degrade: str | Sequence[str] = (),
    devices: Devices = "auto",
    strategy: str = "auto",
    force: bool = False,
    wandb_project: str | None = None,
) -> list[Result]:
    """Test checkpoints on benchmarks of their task, with no training, and store the results.

    Args:
        checkpoint: The `model.ckpt` of a result, a file from `musicbench.save`, or a weight file of
            the `tempocnn` package; or a pattern, folder or list of them. The data is read once.
        code: Your own model or encoder, if the checkpoints are rebuilt by one.
        name: By default the model's, with the start of the file's hash. Of several checkpoints,
            each has its file's name added.

    The other arguments and the errors are those of `run`.
    """
    if not targets:
        raise InputError("Name a benchmark to evaluate on. See `musicbench list`.")
    forget()
    hardware = Hardware(devices, strategy)
    cards = {path: read_checkpoint(path, code)[0] for path in _files(flattened([checkpoint]))}
    paths = sorted(cards, key=lambda path: cards[path].step or 0)
    first, folder, place = cards[paths[0]], data_folder(data), Path(out).expanduser()
    for path in paths:
        if cards[path].tasks != first.tasks:
            raise BadFile(path, f"is for {cards[path].task}, and {paths[0]} for {first.task}.")
    plan = make_plan(targets, folder, first.tasks, training=False)
    datasets = {each.name: datasets_to_test(each, folder) for each in plan.benchmarks}
    jobs, subsets = [], dict[Any, Any]()
    for path, tail in zip(paths, _tails(paths), strict=True):
        card, weights = cards[path], checksum(path)
        if len(paths) == 1 and path.suffix.lower() == ".h5" and path.stem.isalnum() and not name:
            tail = f"-{path.stem}"
        own = (
            f"{card.model.rpartition(':')[2]}{tail}-{weights[:8]}" if name is None else name + tail
        )
        for benchmark in plan.benchmarks:
            labels = list(datasets[benchmark.name][0].scorer(benchmark.task).labels)
            if labels != card.labels and not TASKS[benchmark.task].takes_any_label:
                raise InputError(
                    f"{path} knows the labels {', '.join(card.labels)}, "
                    f"but {benchmark.name} has {', '.join(labels)}."
                )
            request = {"model": card.model, "checkpoint": weights, **versions(card, benchmark)}
            slot = Slot(place, own, benchmark.name, request, force)
            slot.spare(*paths)
            jobs.append(Job(benchmark, datasets[benchmark.name], card, slot, path, subsets=subsets))
    jobs = with_degraded(jobs, degrade)
    plan.report_absent()
    series = name or f"{first.model.rpartition(':')[2]}-{digest(list(map(checksum, paths)))[:8]}"
    plot = partial(plot_steps, out=place, name=series, wandb_project=wandb_project)
    return execute_all(jobs, hardware, wandb_project, plot if len(paths) > 1 else None)


def _files(given: Sequence[PathLike]) -> list[Path]:
    """A further fold's file goes with its first, and is not a checkpoint of its own."""
    files = []
    for place in (Path(each).expanduser() for each in given):
        if place.is_dir() and not checkpoint_file(place).exists():
            found = sorted(place.glob("*.ckpt"))
        elif place.exists() or not glob.has_magic(str(place)):
            files.append(checkpoint_file(place))
            continue
        else:
            matches = glob.glob(str(place), recursive=True)  # noqa: PTH207 - it may be absolute
            found = list(map(checkpoint_file, sorted(matches)))
        if not (found := [each for each in found if not re.search(r"\.fold\d+$", each.stem)]):
            raise BadFile(place, "holds or matches no checkpoint.")
        files += found
    if not files:
        raise InputError("Give a checkpoint.")
    return list(dict.fromkeys(files))


def _tails(paths: Sequence[Path]) -> list[str]:
    """What tells each from the others: its stem, and any folders that differ."""
    parts = [path.absolute().with_suffix("").parts for path in paths]
    common = set(parts[0]).intersection(*parts)
    tails = ["".join(f"-{part}" for part in each if part not in common) for each in parts]
    return tails if len(set(tails)) == len(tails) else [f"{t}-{i + 1}" for i, t in enumerate(tails)]
