"""Finding a dataset in the user's data folder."""

import os
from pathlib import Path
from pkgutil import resolve_name

from musicbench.datamodules.base import Dataset
from musicbench.errors import InputError
from musicbench.files import PathLike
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
    names = [_plain(each) for each in (kind.name, *kind.folders)]
    candidates = [kind(each) for each in sorted(data.glob("*/")) if _plain(each.name) in names]
    if len(candidates) > 1:
        return max(candidates, key=lambda dataset: dataset.tracks_with_audio)
    return candidates[0] if candidates else kind(data / kind.name)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
