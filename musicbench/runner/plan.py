"""Which benchmarks a command means, and whose data is there. Misspelt names stop here."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from musicbench.benchmark import WHOLE_DATASET, Benchmark, benchmarks, find_benchmark, suites
from musicbench.datamodules.base import Dataset
from musicbench.datamodules.locate import better_folder, dataset_class, open_for
from musicbench.datamodules.own import OwnDataset, is_own, named_benchmark
from musicbench.errors import BadFile, InputError, some, unknown
from musicbench.files import flattened
from musicbench.progress import say
from musicbench.registry import TASKS

EVERYTHING = "*"


@dataclass(frozen=True)
class Plan:
    benchmarks: list[Benchmark]
    datasets: dict[str, Dataset]
    absent: list[Dataset]
    """The datasets that would have added benchmarks."""

    def datasets_of(self, benchmark: Benchmark) -> list[Dataset]:
        return [self.datasets[name] for name in benchmark.datasets if name in self.datasets]

    def report_absent(self) -> None:
        if self.absent:
            say(f"Not found, and how to get each:\n{_how_to_get(self.absent)}")


def make_plan(
    targets: Sequence[str], data: Path | None, tasks: Sequence[str], training: bool = True
) -> Plan:
    """Resolve benchmarks, tasks and suites; no target means all. Only `tasks` can be served.

    A benchmark named outright must be able to run. The others run if their data is found.
    """
    targets = [t if is_own(t) else t.strip().lower() for t in map(str, flattened(targets))]
    meant = {
        each.name: each for target in targets or [EVERYTHING] for each in _expand(target, data)
    }
    servable = [each for each in meant.values() if each.task in tasks]
    for target in targets:
        if not any(each.task in tasks for each in _expand(target, None)):
            raise InputError(f"This model cannot run {target}: it is for {' and '.join(tasks)}.")

    if training and (untrainable := [each.name for each in servable if not each.folds[0].train]):
        raise InputError(f"{some(untrainable)} leaves nothing to train on. Use `eval` or `score`.")
    needs = {each.name: each.datasets if training else [each.dataset] for each in servable}
    users = {name: each for each in servable for name in needs[each.name]}
    if sum(bool(each.source) for each in servable) > sum(bool(u.source) for u in users.values()):
        raise InputError("Two of these TOML files have one `name`. Give each its own.")
    datasets = {name: open_for(each, name, data) for name, each in users.items()}
    absent = [dataset for dataset in datasets.values() if not _worth_trying(dataset)]
    runnable = [each for each in servable if not {d.name for d in absent} & {*needs[each.name]}]
    needed = [datasets[name] for target in targets for name in needs.get(target, ())]
    needed += [datasets[each.dataset] for each in servable if each.source]
    if not servable:
        raise InputError(f"Only generated music has {some(targets)}. Name its benchmark outright.")
    if lacking := [dataset for dataset in absent if dataset in needed or not runnable]:
        if len(absent) < len(datasets):  # name what blocks everything, not each optional test set
            lacking = [d for d in lacking if all(d.name in n for n in needs.values())] or lacking
        raise _not_found(lacking, data, is_any_found=len(absent) < len(datasets))
    return Plan(runnable, datasets, absent)


def _not_found(lacking: Sequence[Dataset], data: Path | None, is_any_found: bool) -> InputError:
    if isinstance(lacking[0], OwnDataset):
        return InputError(f"Found no audio for {lacking[0].name}. {lacking[0].how_to_get}")
    where = f"Found no folder with audio and annotations in {data}" if data else "Give --data"
    message = f"{where} for these datasets."
    if not is_any_found:
        message += " --data takes the folder that holds one subfolder a dataset."
        message += better_folder(data)
    return InputError(f"{message}\n{_how_to_get(lacking)}")


def _expand(target: str, data: Path | None) -> list[Benchmark]:
    known = benchmarks()
    if is_own(target):
        return [named_benchmark(target)]
    if target.endswith(".ckpt"):
        raise InputError(f"{target} is no benchmark. Put quotes around a pattern of checkpoints.")
    if target in known or target.endswith(WHOLE_DATASET):
        return [find_benchmark(target)]
    if target in suites() and target not in TASKS:
        members = suites()[target].benchmarks
        real = [each for each in members if not dataset_class(each.dataset).built_in]
        return real if data and real else members
    if on_protocol := [
        each for each in known.values() if each.protocol and target == each.protocol
    ]:
        return on_protocol
    if target not in (EVERYTHING, *TASKS):
        raise unknown("benchmark", target, [*known, *TASKS, *suites()])
    # Generated music stands in only where no data is given, never for data that is not found.
    return [
        each
        for each in known.values()
        if target in (EVERYTHING, each.task)
        and not each.protocol
        and not (data and dataset_class(each.dataset).built_in)
    ]


def _worth_trying(dataset: Dataset) -> bool:
    try:
        return dataset.built_in or dataset.tracks_with_audio > 0
    except BadFile:  # there, but damaged: its benchmarks will say so, and the others go on
        return True


def _how_to_get(datasets: Sequence[Dataset]) -> str:
    return "\n".join(f"  {dataset.name}: {dataset.how_to_get}" for dataset in datasets)
