"""Where a transcription goes wrong. A hit has the right pitch and onset; drums are left out."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from musicbench.formats.midi import Notes, pitched
from musicbench.reports.figures import BLUE, GREY, ORANGE
from musicbench.results.record import Result
from musicbench.scoring import matching

ROLL_SECONDS = 20
PINK = "#cc79a7"
EDGES = {  # of the bins
    "MIDI pitch": [0, 36, 48, 60, 72, 84, 96],
    "velocity": [0, 30, 45, 60, 75, 90, 105],
    "notes sounding at the onset": [0, 2, 3, 4, 6, 9, 13],
}


def note_errors(
    references: Mapping[str, Notes], predictions: Mapping[str, Notes], result: Result
) -> Figure:
    """The opening of the piece with the median score, over the errors of all pieces."""
    judged = {
        item: _judge(pitched(references[item]), pitched(predictions[item])) for item in references
    }
    figure = Figure((12, 8), layout="constrained")
    grid = figure.add_gridspec(2, len(EDGES), height_ratios=(3, 2))

    def share_right(item: str) -> float:
        return (
            np.concatenate([hit for _, hit in judged[item]]).mean()
            if len(judged[item][0][0])
            else 0
        )

    item = sorted(judged, key=share_right)[len(judged) // 2]
    _roll(figure.add_subplot(grid[0, :]), item, *judged[item])
    for column, (facet, edges) in enumerate(EDGES.items()):
        axes = figure.add_subplot(grid[1, column])
        for side, (colour, label) in enumerate(((ORANGE, "missed"), (PINK, "false"))):
            values = np.concatenate([_facet(facet, each[side][0]) for each in judged.values()])
            wrong = ~np.concatenate([each[side][1] for each in judged.values()])
            totals, errors = (np.histogram(v, [*edges, np.inf])[0] for v in (values, values[wrong]))
            places = np.arange(len(edges)) + 0.4 * side - 0.2
            axes.bar(places, errors / np.maximum(totals, 1), 0.4, color=colour, label=label)
            for place, total, count in zip(places, totals, errors, strict=True):
                height = count / max(total, 1)
                axes.text(
                    place, height, f" {total:,}", size=7, ha="center", va="bottom", rotation=90
                )
        axes.set_xticks(range(len(edges)), _bin_names(edges), size=8)
        axes.set(xlabel=facet, ylim=(0, 1.15 * max(0.1, axes.get_ylim()[1])))
        if not column:
            axes.set_ylabel("share missed or false, of how many notes")
    return figure


def draw_notes(axes: Axes, notes: Notes, height: float = 0.9, **style: Any) -> PolyCollection:
    times = np.stack([notes[edge] for edge in ("onset", "offset", "offset", "onset")], axis=1)
    pitches = notes["pitch"][:, None] + height / 2 * np.array([-1, -1, 1, 1])
    bars = PolyCollection(np.stack([times, pitches], axis=2), **style)  # type: ignore[arg-type]
    axes.add_collection(bars)
    return bars


Judged = tuple[Notes, np.ndarray]
"""Notes, and whether each has a partner on the other side."""


def _judge(reference: Notes, prediction: Notes) -> tuple[Judged, Judged]:
    found, right = matching.one_to_one(matching.onset_candidates(reference, prediction))
    return (
        (reference, np.isin(np.arange(len(reference)), found)),
        (prediction, np.isin(np.arange(len(prediction)), right)),
    )


def _roll(axes: Axes, item: str, truth: Judged, answer: Judged) -> None:
    (reference, found), (prediction, right) = truth, answer
    start = max(0, reference["onset"].min(initial=np.inf) - 0.5) if len(reference) else 0
    layers = (
        (reference[found], GREY, 1, "reference, found"),
        (reference[~found], ORANGE, 1, "missed"),
        (prediction[right], BLUE, 0.45, "hit"),
        (prediction[~right], PINK, 0.45, "false"),
    )
    for notes, colour, height, label in layers:
        shown = notes[notes["onset"] < start + ROLL_SECONDS]
        draw_notes(axes, shown, height, facecolors=colour, edgecolors="none", label=label)
    axes.autoscale_view()
    end = min(start + ROLL_SECONDS, reference["offset"].max(initial=1))
    axes.set(xlim=(start, end), xlabel="seconds", ylabel="MIDI pitch")
    axes.set_title(f"{item}, the median piece", fontsize="medium", loc="left")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.99), ncols=len(layers), frameon=False)


def _facet(name: str, notes: Notes) -> np.ndarray:
    if name != "notes sounding at the onset":
        return notes["pitch" if name == "MIDI pitch" else name]
    just_after = notes["onset"] + 0.03  # the notes of a chord are not quite together
    begun, ended = (np.sort(notes[edge]).searchsorted(just_after) for edge in ("onset", "offset"))
    return begun - ended


def _bin_names(edges: list[int]) -> list[str]:
    inner = [f"{a}-{b - 1}" if b > a + 1 else str(a) for a, b in pairwise(edges[1:])]
    return [f"<{edges[1]}", *inner, f"{edges[-1]}+"]
