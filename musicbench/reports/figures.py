"""A result's figures. Each task's takes the references, the predictions and the record."""

from collections.abc import Mapping, Sequence
from itertools import count, cycle
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from musicbench.files import whole
from musicbench.formats.beats import Beats, tempo_of
from musicbench.formats.tables import read_table
from musicbench.registry import TASKS
from musicbench.results.record import Result
from musicbench.results.store import HISTORY_FILE
from musicbench.scoring.tempo import is_close

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#bbbbbb"


@rc_context({"text.parse_math": False})  # a name with dollar signs is no formula
def draw_figures(
    result: Result,
    references: Mapping[str, Any],
    predictions: Mapping[str, Any],
    folder: Path,
    more: Mapping[str, Figure] | None = None,
) -> None:
    """Into the result's `folder`, which holds its history if it was trained."""
    drawers = map(resolve_name, TASKS[result.task].figures)
    figures = {draw.__name__: draw(references, predictions, result) for draw in drawers}
    figures |= more or {}
    if probe := result.provenance.get("probe"):
        figures["layers"] = score_by_layer(probe)
    if result.breakdowns:
        figures["breakdown"] = breakdown(result)
    if (folder / HISTORY_FILE).exists():
        rows = read_table(folder / HISTORY_FILE, ["epoch"])
        history = [{name: float(cell) for name, cell in row.items()} for row in rows]
        figures["training"] = training_curves(history, result)
    (folder / "figures").mkdir()
    for name, figure in figures.items():
        save_figure(figure, result, folder / "figures" / f"{name}.png")


def save_figure(figure: Figure, result: Result, path: Path) -> None:
    caveats = f" ({', '.join(result.caveats)})" if result.caveats else ""
    figure.suptitle(f"{result.system} on {result.benchmark}{caveats}", wrap=True, parse_math=False)
    with whole(path) as scratch:
        figure.savefig(scratch, dpi=110)


def training_curves(history: Sequence[Mapping[str, float]], result: Result) -> Figure:
    figure = Figure((9, 4.2), layout="constrained")
    losses, scores = figure.subplots(1, 2, sharex=True)
    epochs = [row["epoch"] for row in history]
    colours = (f"C{index}" for index in count())
    for name in history[0]:
        split, _, metric = name.partition("/")
        if metric and not np.isnan([row[name] for row in history]).all():
            axes, label = (losses, split) if metric == "loss" else (scores, metric)
            label += " (train)" * (axes is scores and split == "train")
            axes.plot(epochs, [row[name] for row in history], ".-", c=next(colours), label=label)
    for axes, label in ((losses, "loss"), (scores, "validation")):
        chosen = result.provenance["chosen_epoch"]
        axes.axvline(chosen, color=GREY, linestyle="--", zorder=0, label="chosen epoch")
        axes.set(xlabel="epoch", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2, frameon=False)
    return figure


def score_by_layer(probe: Mapping[str, Any]) -> Figure:
    figure, axes = canvas(7, 4)
    rows = probe["by_layer"]
    colours = [ORANGE if row["layer"] == probe["layer"] else BLUE for row in rows]
    bars = axes.bar(
        [str(row["layer"]) for row in rows], [row["score"] for row in rows], color=colours
    )
    axes.bar_label(bars, fmt="%.2f", fontsize="x-small")
    axes.set(xlabel="layer; the orange one was tested", ylabel=f"validation {probe['metric']}")
    return figure


def breakdown(result: Result) -> Figure:
    """The headline metrics of each slice of the test items, with their intervals."""
    facets, rows = len(result.breakdowns), max(map(len, result.breakdowns.values()))
    figure = Figure((1 + 5 * facets, 1.8 + 0.36 * rows), layout="constrained")
    panels = figure.subplots(1, facets, squeeze=False)[0]
    for axes, (facet, slices) in zip(panels, result.breakdowns.items(), strict=True):
        height = 0.8 / len(result.headline)
        for index, (metric, colour) in enumerate(zip(result.headline, cycle((BLUE, GREY)))):
            estimates = [each.metrics[metric] for each in slices.values()]
            values, lows, highs = np.array([(e.value, e.low, e.high) for e in estimates], float).T
            places = np.arange(len(slices)) - 0.4 + (index + 0.5) * height
            axes.barh(places, values, height, color=colour, label=metric)
            axes.hlines(places, lows, highs, color="black", linewidth=1, label="95% interval")
        axes.set_yticks(range(len(slices)), [f"{n} ({each.items})" for n, each in slices.items()])
        axes.set(xlim=(0, 1), ylim=(len(slices) - 0.5, -0.5))
        axes.set_title(f"by {facet} (items)", fontsize="medium")
    keys = {label: key for key, label in zip(*panels[0].get_legend_handles_labels(), strict=True)}
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(keys))
    return figure


def tempo_scatter(
    references: Mapping[str, float], predictions: Mapping[str, float], result: Result
) -> Figure:
    true = np.array(list(references.values()))
    estimated = np.array([predictions[item] for item in references])
    right = is_close(estimated / true)
    figure, axes = canvas(6, 6)
    top = 1.05 * max([100, *true, *estimated])
    for factor, style, label in ((1, "-", "equal"), (2, ":", "double or half"), (1 / 2, ":", "")):
        axes.plot([0, top], [0, top * factor], style, color=GREY, zorder=0, label=label)
    for shown, colour, label in ((right, BLUE, "within 4%"), (~right, ORANGE, "wrong")):
        axes.scatter(true[shown], estimated[shown], 14, colour, label=f"{label} ({shown.sum()})")
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="reference (BPM)", ylabel="estimate (BPM)")
    axes.legend(loc="lower right")
    return figure


def beat_rates(
    references: Mapping[str, Beats], predictions: Mapping[str, Beats], result: Result
) -> Figure:
    """The tempo of the predicted beats against that of the annotated ones."""
    true = {item: bpm for item, beats in references.items() if (bpm := tempo_of(beats))}
    return tempo_scatter(true, {item: tempo_of(predictions[item]) for item in true}, result)


def canvas(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()
