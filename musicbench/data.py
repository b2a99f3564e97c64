"""`musicbench data`: list, download, check and audit. `data` is as in `musicbench.run`."""

import builtins
from typing import Any

from musicbench.datamodules.base import Dataset
from musicbench.datamodules.locate import better_folder, data_folder, open_dataset
from musicbench.errors import BadFile, InputError
from musicbench.files import PathLike, flattened
from musicbench.registry import DATASETS
from musicbench.runner.audit import audit as audit

Rows = builtins.list[dict[str, Any]]


def list(data: PathLike | None = None) -> Rows:
    """Every dataset: how many of its tracks have audio in `data`, its licence, how to get it."""
    folder = data_folder(data)
    return [_summary(open_dataset(name, folder)) for name in DATASETS]


def download(*names: str, data: PathLike | None = None, force: bool = False) -> Rows:
    """Fetch what `data` lacks of the named datasets. Run it again to resume.

    With `force`, fetch everything again and replace the files that are there.
    """
    folder = data_folder(data, must_exist=False)
    datasets = [open_dataset(name, folder) for name in flattened(names)]
    if not datasets:
        raise InputError(f"Name a dataset to download: {', '.join(DATASETS)}.")
    if folder is None and not all(dataset.built_in for dataset in datasets):
        raise InputError("Give --data (or MUSICBENCH_DATA): the folder to download into.")
    rows = []
    for dataset in datasets:
        fetched = dataset.download(force_overwrite=force)
        dataset.prepare_audio()
        rows.append(_summary(dataset) | {"fetched": fetched})
    return rows


def check(*names: str, data: PathLike | None = None) -> Rows:
    """Read every file of the named datasets, or of all that are found, and tell the faults apart.

    In each row `missing` lists paths, `corrupt` maps paths to what is wrong, and `absent` counts
    the release's tracks of which there is no trace at all. `ok` is true if there are none of these.
    """
    folder = data_folder(data)
    datasets = [open_dataset(name, folder) for name in flattened(names) or DATASETS]
    if folder is None and not (names and all(dataset.built_in for dataset in datasets)):
        raise InputError("Give --data (or MUSICBENCH_DATA): the folder to check.")
    if not names:
        datasets = [each for each in datasets if not each.built_in and _has_traces(each)]
    if not datasets:
        raise InputError(f"Found no dataset in {folder}.{better_folder(folder)}")
    return [_inspection(dataset) for dataset in datasets]


def _has_traces(dataset: Dataset) -> bool:
    try:
        return dataset.home.is_dir() and bool(dataset.entries)
    except BadFile:
        return True


def _summary(dataset: Dataset) -> dict[str, Any]:
    try:
        tracks, problem = dataset.size if dataset.built_in else dataset.tracks_with_audio, None
    except BadFile as damaged_index:
        tracks, problem = 0, str(damaged_index)
    return {
        "name": dataset.name,
        "tracks": tracks,
        "size": dataset.size,
        "folder": str(dataset.home) if dataset.home.is_dir() else None,
        "problem": problem,
        "about": dataset.about,
        "licence": dataset.licence,
        "citation": dataset.bibtex,
        "how_to_get": dataset.how_to_get,
    }


def _inspection(dataset: Dataset) -> dict[str, Any]:
    try:
        faults = [fault for each in dataset.faults().values() for fault in each]
        known = len(dataset.entries)
    except BadFile as damaged_index:
        faults, known = [damaged_index], 0
    paths = [*dataset.required_files(), *(fault.path for fault in faults)]
    missing = [str(path) for path in paths if not path.is_file()]
    corrupt = {str(fault.path): fault.problem for fault in faults if fault.path.is_file()}
    absent = max(0, dataset.size - known)
    return {
        "name": dataset.name,
        "ok": not (missing or corrupt or absent),
        "tracks": known,
        "absent": absent,
        "missing": missing,
        "corrupt": corrupt,
        "how_to_get": dataset.how_to_get,
    }
