"""Beats as an array `[beats, 2]`: the time in seconds, and the place in the bar (0 if unknown)."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from musicbench.files import whole
from musicbench.formats.columns import find_header
from musicbench.formats.form import Form, Observation
from musicbench.formats.text import LATEST_SECONDS, number_rows, refuse_other_units

Beats = np.ndarray
LONGEST_BAR = 32
SLOWEST_BEAT_SECONDS = 20
ROLES = {
    "time": r"(beat.?)?(times?|sec(ond)?s?)(?![a-z])(?!.?sig)|onset",
    "place": r"(beat.?)?(pos(ition)?|place)$|beat.?(num(ber)?|in.?bar)$|beat$",
}
# What Sonic Visualiser and Vamp plug-ins put after a time: `New Point`, `"120.0 bpm"`.
_TEXT_LABEL = re.compile(r'(?<=\d)[,\t](New Point|"?[\d.]+ bpm"?)\s*?$', re.MULTILINE)


class BeatForm(Form[Beats]):
    what = "beats"
    suffixes = (".beats", ".beat", ".lab", ".csv", ".tsv")
    item_suffix = ".beats"
    namespaces = ("beat",)

    def from_text(self, text: str) -> Beats:
        named = find_header(text, ROLES, lambda found: len(found) == len(ROLES))
        if named and (len(named.names) > 2 or named.places["time"]) and named.separator:
            return as_beats(np.column_stack(list(named.columns().values())))
        header, rows = number_rows(_TEXT_LABEL.sub("", text))
        if len(header.split()) <= 3:  # column names, not a title
            refuse_other_units(header)
        if rows.ndim == 2 and rows.shape[1] > 1:
            is_index = header.lstrip('"').startswith(",")  # as pandas and R write it
            is_point = (
                len(rows) > 1 and (rows[:, 0] == rows[:, 1]).all()
            )  # Audacity's start and end
            rows = rows[:, 1:] if is_index or is_point else rows
        is_one_line = len(rows) == 1 and rows.size > 2
        return as_beats(rows.T if is_one_line else rows)

    def from_jams(self, observations: Sequence[Observation]) -> Beats:
        places = (each["value"] for each in observations)
        places = (place["position"] if isinstance(place, dict) else place for place in places)
        return as_beats([[o["time"], p or 0] for o, p in zip(observations, places, strict=True)])

    def is_empty(self, value: Beats) -> bool:
        return not len(value)

    def describe(self, value: Beats) -> dict[str, Any]:
        bars = int((value[:, 1] == 1).sum())
        return {"beats": len(value), "bars": bars, "bpm": round(tempo_of(value), 1) or None}

    def brief(self, value: Beats) -> str:
        return f"{len(value)} beats"

    def write(self, values: Mapping[str, Beats], folder: Path) -> None:
        for item, beats in values.items():
            lines = (
                f"{time!r}\t{place:.0f}" if place else repr(time) for time, place in beats.tolist()
            )
            with whole(folder / f"{item}{self.item_suffix}") as scratch:
                scratch.write_text("".join(f"{line}\n" for line in lines))


def tempo_of(beats: Beats) -> float:
    interval = median((beats[1:, 0] - beats[:-1, 0]).tolist()) if len(beats) > 1 else 0
    return 60 / interval if interval else 0.0


def as_beats(rows: Sequence[Sequence[float]] | np.ndarray) -> Beats:
    """From rows of a time, or of a time and a place."""
    beats = np.zeros((len(rows), 2))
    if not len(rows):
        return beats
    if len(rows[0]) > 2:
        raise ValueError("a line should hold a time in seconds, and perhaps its place in the bar")
    beats[:, : len(rows[0])] = rows
    beats = beats[beats[:, 0].argsort(kind="stable")]
    times, places = beats.T
    sparse = len(times) > 3 and (times[1:] - times[:-1]).min() > SLOWEST_BEAT_SECONDS
    if sparse or not -LATEST_SECONDS <= times[0] <= times[-1] <= LATEST_SECONDS:
        raise ValueError("its times do not look like seconds")
    if len(rows[0]) == 1:
        return beats
    if (places % 1).any() or not 0 <= places.min() <= places.max() <= LONGEST_BAR:
        raise ValueError("its second column should be the place in the bar: 1, 2, 3 and so on")
    if places.max() > 1 and (places == 0).sum() >= (places == 1).sum() - 1 > 0:
        raise ValueError("its places in the bar start at 0; number the downbeat 1")
    return beats
