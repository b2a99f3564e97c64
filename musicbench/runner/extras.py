"""What `predict` can write beside a prediction. A task's registry entry names its own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from musicbench.audio.clicks import mix_clicks
from musicbench.files import whole
from musicbench.formats.form import TIMELINE_TABLE
from musicbench.formats.tables import write_table

TEMPOGRAM_STEP_SECONDS = 1.5
LABEL_STEP_SECONDS, STEPS_A_WINDOW = 1.0, 4


@dataclass(frozen=True)
class Song:
    file: Path
    audio: Tensor
    prediction: Any
    task: Any


@dataclass(frozen=True)
class Extra:
    suffixes: tuple[str, ...]
    write: Callable[..., None]
    """Takes the song, and then one path for each suffix."""


def _tempogram(song: Song, table: Path, picture: Path) -> None:
    from musicbench.reports import timelines  # matplotlib is slow to import

    seconds, probabilities = song.task.timeline(song.audio, TEMPOGRAM_STEP_SECONDS)
    local = np.array([song.task.decode(row, 0) for row in probabilities])
    rows = [
        {"seconds": round(time, 3), "bpm": bpm or None, "probability": round(float(row.max()), 3)}
        for time, bpm, row in zip(seconds.tolist(), local.tolist(), probabilities, strict=True)
    ]
    write_table(table, rows)
    figure = timelines.tempogram(seconds, probabilities, local, song.prediction)
    timelines.save(figure, song.file.name, picture)


def _labels_over_time(song: Song, table: Path, picture: Path) -> None:
    from musicbench.reports import timelines

    task = song.task
    step = max(LABEL_STEP_SECONDS, task.window / task.sample_rate / STEPS_A_WINDOW)
    (seconds, scores), labels = task.timeline(song.audio, step), task.scorer.labels
    rows = np.column_stack([seconds, scores]).round(3).tolist()
    write_table(table, [dict(zip(("seconds", *labels), row, strict=True)) for row in rows])
    figure = timelines.labels_over_time(seconds, scores, labels, song.prediction)
    timelines.save(figure, song.file.name, picture)


def _piano_roll(song: Song, picture: Path) -> None:
    from musicbench.reports import timelines

    seconds = len(song.audio) / song.task.sample_rate
    timelines.save(timelines.piano_roll(song.prediction, seconds), song.file.name, picture)


def _clicks(song: Song, mix: Path) -> None:
    with whole(mix) as scratch:
        mix_clicks(song.file, song.prediction[:, 0], song.prediction[:, 1] == 1, scratch)


TEMPOGRAM = Extra((TIMELINE_TABLE, ".tempogram.png"), _tempogram)
LABELS_OVER_TIME = Extra((TIMELINE_TABLE, ".timeline.png"), _labels_over_time)
PIANO_ROLL = Extra((".piano-roll.png",), _piano_roll)
CLICKS = Extra((".clicks.wav",), _clicks)
