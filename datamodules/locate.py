"""Finding a dataset in the user's data folder."""

import math
import os
from pathlib import Path
from pkgutil import resolve_name

from musicbench.benchmark import Benchmark
from musicbench.datamodules.base import Dataset
from musicbench.datamodules.own import OwnDataset
from musicbench.errors import BadFile, InputError
from musicbench.files import PathLike
from musicbench.formats.text import plain
from musicbench.registry import DATASETS, look_up

NOWHERE = Path(os.devnull)


def data_folder(data: PathLike | None, must_exist: bool = True) -> Path | None:
    """The folder given, or else `MUSICBENCH_DATA`, or else None."""
    chosen = (os.environ.get("MUSICBENCH_DATA") or None) if data is None else data
    if chosen is None:
        return None
    folder = Path(chosen).expanduser()
    if not folder.is_dir() and (must_exist or folder.exists()):
        raise InputError(f"There is no folder {folder}. Check --data or MUSICBENCH_DATA.")
    return folder


def dataset_class(name: str) -> type[Dataset]:
    return resolve_name(look_up("dataset", name.lower(), DATASETS))


def open_dataset(name: str, data: Path | None) -> Dataset:
    """The dataset in its subfolder of `data`. If it is not there, it has no tracks with audio."""
    kind = dataset_class(name)
    if data is None:
        return kind(NOWHERE)
    candidates = [kind(each) for each in sorted(data.glob("*/")) if _is_named(each, kind)]
    if len(candidates) > 1:
        return max(candidates, key=_claim)
    return candidates[0] if candidates else kind(data / kind.name)


def open_for(benchmark: Benchmark, name: str, data: Path | None) -> Dataset:
    return OwnDataset(benchmark.source) if benchmark.source else open_dataset(name, data)


def datasets_to_test(benchmark: Benchmark, data: Path | None) -> list[Dataset]:
    """Its own, and for the trivial baseline those that train, if their annotations are there."""
    own, *others = (open_for(benchmark, name, data) for name in benchmark.datasets)
    return [own, *(d for d in others if all(map(Path.is_file, d.required_files())) and d.entries)]


def better_folder(data: Path | None) -> str:
    """A hint for a `data` that is a dataset itself, or a level above the datasets."""
    for folder in [data.absolute(), *data.glob("*/*/")] if data else []:
        if any(_is_named(folder, dataset_class(name)) for name in DATASETS):
            return f" Did you mean --data {folder.parent}?"
    return ""


def _claim(dataset: Dataset) -> float:
    """A copy with a damaged index wins, so that it is reported and no other stands in for it."""
    try:
        return dataset.tracks_with_audio
    except BadFile:
        return math.inf


def _is_named(folder: Path, kind: type[Dataset]) -> bool:
    return plain(folder.name) in map(plain, (kind.name, *kind.folders))
