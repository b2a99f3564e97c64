"""`musicbench predict`."""

from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

import torch

from musicbench.audio.decode import AUDIO_SUFFIXES, decode
from musicbench.errors import BadFile, Incomplete, InputError, some
from musicbench.files import PathLike, flattened, walk
from musicbench.formats.form import PREDICTIONS_TABLE
from musicbench.progress import progress_bar
from musicbench.runner import engine
from musicbench.runner.checkpoint import checkpoint_file, load_checkpoint

# Formats that cannot be decoded are taken too, so that each is named and not passed over.
ANY_AUDIO = (*AUDIO_SUFFIXES, ".m4a", ".aac", ".wma", ".mp4", ".webm")


def predict(
    *audio: PathLike, checkpoint: PathLike, out: PathLike | None = None, force: bool = False
) -> list[dict[str, Any]]:
    """Apply a checkpoint to any audio. Returns one row a file: `file`, and the task's answer.

    Args:
        audio: Files, or folders to search.
        checkpoint: The `model.ckpt` of a result.
        out: A folder to store the predictions in, as `run` does. Tasks whose answer is a file, such
            as MIDI, always store it, by default in `predictions`; the row names it as `output`.
        force: Replace predictions that are already in `out`.

    Raises:
        InputError: The request cannot be run. Nothing was written.
        Incomplete: Some files could not be decoded. Its `results` holds the others' rows.
    """
    files = _by_id(_audio_files(flattened(audio)))
    _, task = load_checkpoint(checkpoint_file(checkpoint))
    form = task.scorer.form
    suffix = form.item_suffix
    folder = Path(out or "predictions").expanduser()
    if folder.is_file() or folder.suffix.lower() in (".csv", ".mid", ".midi"):
        raise InputError(f"--out takes a folder to write into, not a file such as {folder}.")
    outputs = {item: folder / f"{item}{suffix}" for item in files} if suffix else {}
    table = [folder / PREDICTIONS_TABLE] if out and not suffix else []
    if not force and (taken := [str(p) for p in (*outputs.values(), *table) if p.exists()]):
        raise InputError(f"Already there: {some(taken)}. Choose another --out, or give --force.")

    task.to(engine.device())
    rows, predictions, failures = [], {}, {}
    with progress_bar() as bar:
        for item, file in bar.track(files.items(), description="Predicting"):
            try:
                predictions[item] = task(torch.from_numpy(decode(file, task.sample_rate)))
            except BadFile as fault:
                failures[str(file)] = InputError(fault.problem)
                continue
            rows.append({"file": str(file), **form.describe(predictions[item])})
            if suffix:
                form.write({item: predictions.pop(item)}, folder)
                rows[-1]["output"] = str(outputs[item])
    if table and predictions:
        form.write(predictions, folder)
    if failures:
        raise Incomplete(rows, failures)
    return rows


def _audio_files(given: Sequence[PathLike]) -> list[Path]:
    files = []
    for path in (Path(each).expanduser() for each in given):
        if not path.exists():
            raise BadFile(path, "no such file.")
        inside = [file for file in walk(path) if file.suffix.lower() in ANY_AUDIO]
        files += inside if path.is_dir() else [path]
    if not files:
        raise InputError(
            f"Give audio files, or folders that hold some ({' '.join(AUDIO_SUFFIXES)})."
        )
    return list(dict.fromkeys(files))


def _by_id(files: Sequence[Path]) -> dict[str, Path]:
    """A file's id is its name without the suffix, numbered if an earlier file has taken that."""
    ids: dict[str, tuple[str, Path]] = {}  # keyed without case, as some file systems are
    stems = {file.stem.casefold() for file in files}
    for file in files:
        numbered = (f"{file.stem}-{number}" for number in count(2))
        candidates = chain([file.stem], (each for each in numbered if each.casefold() not in stems))
        item = next(each for each in candidates if each.casefold() not in ids)
        ids[item.casefold()] = item, file
    return dict(ids.values())
