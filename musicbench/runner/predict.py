"""`musicbench predict`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, count
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch

from musicbench.audio.decode import AUDIO_SUFFIXES, decode
from musicbench.encoders.opening import forget
from musicbench.encoders.probe import Probe
from musicbench.errors import BadFile, Incomplete, InputError, some
from musicbench.files import PathLike, flattened, walk
from musicbench.formats.form import PREDICTIONS_TABLE
from musicbench.process import reuse_memory
from musicbench.progress import progress_bar
from musicbench.registry import TASKS
from musicbench.runner import engine
from musicbench.runner.checkpoint import checkpoint_file, load_checkpoint
from musicbench.runner.extras import CLICKS, Extra, Song
from musicbench.tasks.base import Task


def predict(
    *audio: PathLike,
    checkpoint: PathLike,
    code: str | None = None,
    task: str | None = None,
    labels: str | Sequence[str] | None = None,
    query: str | None = None,
    out: PathLike | None = None,
    timeline: bool | None = None,
    clicks: bool = False,
    force: bool = False,
) -> list[dict[str, Any]]:
    """Apply a checkpoint to any audio. Returns one row a file: `file`, and the task's answer.

    Args:
        audio: Files, or folders to search.
        checkpoint: The `model.ckpt` of a result, or a weight file of the `tempocnn` package.
        code: Your own model or encoder, if the checkpoint is rebuilt by one.
        task: By default the one that it trained on. A beat checkpoint can also do `tempo`.
        labels: For a zero-shot checkpoint: any words to score, in a list or between commas.
        query: For the same: one text to rank the files by. Each row then has its `score`.
        out: A folder to store the predictions in, as `run` does. Whatever must be a file, such as
            MIDI, is always stored, by default in `predictions`. The row names that file as
            `output`, and those of the next two options as `extras`.
        timeline: Also store the answer over time, such as the local tempo and a tempogram. By
            default it is stored whenever the predictions are.
        clicks: Also store the audio with clicks on its beats.
        force: Replace files that are already in `out`.

    Raises:
        InputError: The request cannot be run. Nothing was written.
        Incomplete: Some files could not be decoded. Its `results` holds the others' rows.
    """
    files = _by_id(_audio_files(flattened(audio)))
    forget()
    reuse_memory()
    card, module = load_checkpoint(checkpoint_file(checkpoint), task and task.lower(), code)
    task = (task or card.task).lower()
    if module.features:
        raise InputError(f"{card.model} takes {module.features} features, not audio.")
    is_asked = labels is not None or query is not None
    module.ask(_asked(task, module, labels, query) if is_asked else module.vocabulary)
    form = module.scorer.form
    suffix = form.item_suffix
    folder = Path(out or "predictions").expanduser()
    if folder.is_file() or folder.suffix.lower() in (".csv", ".mid", ".midi", ".beats", ".png"):
        raise InputError(f"--out takes a folder to write into, not a file such as {folder}.")
    if isinstance(module.model, Probe) and not module.model.framewise:
        if timeline:
            raise InputError("A probe of a whole recording's mean has no --timeline.")
    elif timeline is None:
        timeline = bool(out or suffix) and "timeline" in TASKS[task].extras
    extras = _extras(task, timeline=bool(timeline), clicks=clicks)
    suffixes = [each for extra in extras for each in extra.suffixes] + ([suffix] if suffix else [])
    table = [folder / PREDICTIONS_TABLE] if (out or extras) and not suffix else []
    outputs = [folder / f"{item}{each}" for item in files for each in suffixes] + table
    if not force and (taken := [str(path) for path in outputs if path.exists()]):
        raise InputError(f"Already there: {some(taken)}. Choose another --out, or give --force.")

    module.to(engine.device())
    predictions = {}

    def answer(item: str, file: Path, samples: torch.Tensor) -> dict[str, Any]:
        song = Song(file, samples, module(samples), module)
        row = {"file": str(file), **form.describe(song.prediction)}
        if suffix:
            form.write({item: song.prediction}, folder)
            row["output"] = str(folder / f"{item}{suffix}")
        else:
            predictions[item] = song.prediction
        for extra in extras:
            paths = [folder / f"{item}{each}" for each in extra.suffixes]
            extra.write(song, *paths)
            row.setdefault("extras", []).extend(map(str, paths))
        return row

    rows, failures = [], {}
    queue = zip(files.items(), _decoded_ahead(files.values(), module.sample_rate), strict=True)
    with progress_bar() as bar:
        for (item, file), decoding in bar.track(queue, len(files), description="Predicting"):
            try:
                rows.append(answer(item, file, torch.from_numpy(decoding.result())))
            except BadFile as fault:
                failures[str(file)] = InputError(fault.problem)
    if table and predictions:
        form.write(predictions, folder)
    if query is not None:
        rows = _ranked(rows)
    if failures:
        raise Incomplete(rows, failures)
    return rows


def _asked(
    task: str, module: Task, labels: str | Sequence[str] | None, query: str | None
) -> list[str]:
    if not TASKS[task].takes_any_label:
        raise InputError(f"--labels and --query need a zero-shot checkpoint, not one for {task}.")
    if labels is not None and query is not None:
        raise InputError("Give --labels or --query, not both.")
    given = re.split("[,;]", labels) if isinstance(labels, str) else labels or [query or ""]
    asked = list(dict.fromkeys(filter(None, (" ".join(each.lower().split()) for each in given))))
    if not asked:
        raise InputError('Give some words, as in --labels "sea shanty,techno".')
    if not hasattr(module, "embed_labels") and (new := {*asked} - {*module.vocabulary}):
        raise InputError(
            f"A plain classifier cannot score {some(sorted(new))}, which it never saw."
        )
    module.scorer.form.check_labels(asked)
    return asked


def _ranked(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The best match first. Silence matches nothing."""
    scores = [max(row["scores"].values()) if row["labels"] else None for row in rows]
    order = sorted(range(len(rows)), key=lambda i: (scores[i] is None, -(scores[i] or 0)))
    return [
        {"rank": rank, "file": rows[index]["file"], "score": scores[index]}
        for rank, index in enumerate(order, start=1)
    ]


def _decoded_ahead(files: Iterable[Path], sample_rate: int) -> Iterator[Future]:
    """The next file is decoded while this one is heard."""
    with ThreadPoolExecutor(1) as decoder:
        waiting = []
        for file in files:
            waiting.append(decoder.submit(decode, file, sample_rate))
            if len(waiting) > 1:
                yield waiting.pop(0)
        yield from waiting


def _extras(task: str, **wanted: bool) -> list[Extra]:
    names, offered = [name for name in wanted if wanted[name]], TASKS[task].extras
    for name in names:
        if name not in offered:
            others = " or ".join(other for other, entry in TASKS.items() if name in entry.extras)
            raise InputError(f"--{name} is for {others}, not for {task}.")
    return [resolve_name(offered[name]) for name in names]


def _audio_files(given: Sequence[PathLike]) -> list[Path]:
    files = []
    for path in (Path(each).expanduser() for each in given):
        if not path.exists():
            raise BadFile(path, "no such file.")
        inside = [file for file in walk(path) if file.suffix.lower() in AUDIO_SUFFIXES]
        inside = [file for file in inside if not file.name.endswith(CLICKS.suffixes)]  # our own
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
