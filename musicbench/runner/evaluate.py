"""`musicbench eval`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from musicbench import __version__
from musicbench.datamodules.locate import data_folder, datasets_to_test
from musicbench.errors import InputError
from musicbench.files import PathLike, checksum
from musicbench.registry import TASKS
from musicbench.results.record import Result
from musicbench.results.store import Slot
from musicbench.runner.checkpoint import checkpoint_file, load_checkpoint
from musicbench.runner.job import Job, execute_all, with_degraded
from musicbench.runner.plan import make_plan


def evaluate(
    *targets: str,
    checkpoint: PathLike,
    data: PathLike | None = None,
    name: str | None = None,
    out: PathLike = "results",
    degrade: str | Sequence[str] = (),
    force: bool = False,
    wandb_project: str | None = None,
) -> list[Result]:
    """Test a checkpoint on benchmarks of its task, with no training, and store the results.

    `checkpoint` is the `model.ckpt` of a result, or a weight file of the `tempocnn` package. The
    default `name` is its model's, with the start of the file's hash. The other arguments and the
    errors are those of `run`.
    """
    if not targets:
        raise InputError("Name a benchmark to evaluate on. See `musicbench list`.")
    path = checkpoint_file(checkpoint)
    card, _ = load_checkpoint(path)
    folder, weights = data_folder(data), checksum(path)
    plan = make_plan(targets, folder, card.tasks, training=False)
    if name is None:
        label = f"-{path.stem}" if not card.heard.itemised and path.stem.isalnum() else ""
        name = f"{card.model}{label}-{weights[:8]}"
    jobs = []
    for benchmark in plan.benchmarks:
        dataset = plan.datasets[benchmark.dataset]
        labels = list(dataset.scorer(benchmark.task).labels)
        if labels != card.labels and not TASKS[benchmark.task].takes_any_label:
            raise InputError(
                f"{path} knows the labels {', '.join(card.labels)}, "
                f"but {benchmark.name} has {', '.join(labels)}."
            )
        request: dict[str, Any] = {"model": card.model, "checkpoint": weights}
        request |= {
            "musicbench": __version__,
            "code": card.code_hash(),
            "benchmark_version": benchmark.version,
        }
        slot = Slot(Path(out).expanduser(), name, benchmark.name, request, force)
        slot.spare(path)
        jobs.append(Job(benchmark, datasets_to_test(benchmark, folder), card, slot, path))
    jobs = with_degraded(jobs, degrade)
    plan.report_absent()
    return execute_all(jobs, wandb_project)
