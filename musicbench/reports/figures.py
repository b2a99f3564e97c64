"""A result's figures. Each task's takes the references, the predictions and the record."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from musicbench.registry import TASKS
from musicbench.results.record import Result
from musicbench.scoring.labels import Labels
from musicbench.scoring.notes import Notes
from musicbench.scoring.tempo import TOLERANCE

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#bbbbbb"
ROLL_SECONDS = 20


def draw_figures(
    result: Result,
    references: Mapping[str, Any],
    predictions: Mapping[str, Any],
    history: Sequence[Mapping[str, float]],
    folder: Path,
) -> None:
    draw = resolve_name(TASKS[result.task].figure)
    figures = {draw.__name__: draw(references, predictions, result)}
    if history:
        figures["training"] = training_curves(history, result)
    folder.mkdir()
    caveats = f" ({', '.join(result.caveats)})" if result.caveats else ""
    for name, figure in figures.items():
        figure.suptitle(f"{result.system} on {result.benchmark}{caveats}", parse_math=False)
        figure.savefig(folder / f"{name}.png", dpi=110)


def training_curves(history: Sequence[Mapping[str, float]], result: Result) -> Figure:
    figure = Figure((9, 3.6), layout="constrained")
    losses, scores = figure.subplots(1, 2, sharex=True)
    epochs = [row["epoch"] for row in history]
    for name in history[0]:
        split, _, metric = name.partition("/")
        if metric:
            axes, label = (losses, split) if metric == "loss" else (scores, metric)
            axes.plot(epochs, [row[name] for row in history], marker=".", label=label)
    for axes, label in ((losses, "loss"), (scores, "validation")):
        chosen = result.provenance["chosen_epoch"]
        axes.axvline(chosen, color=GREY, linestyle="--", zorder=0, label="chosen epoch")
        axes.set(xlabel="epoch", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend()
    return figure


def f1_by_label(references: object, predictions: object, result: Result) -> Figure:
    names = [name for name in result.metrics if name.startswith("f1/")]
    labels, scores = [name.removeprefix("f1/") for name in names], result.metrics
    figure, axes = _canvas(7, 1.8 + 0.3 * len(names))
    axes.barh(labels, [scores[name].value for name in names], color=BLUE, label=result.model)
    lows, highs = np.array([(scores[name].low, scores[name].high) for name in names], float).T
    axes.hlines(labels, lows, highs, color="black", label="95% interval")
    if result.baseline:
        trivial = [result.baseline.metrics[name].value for name in names]
        axes.plot(trivial, labels, "D", color=ORANGE, clip_on=False, label="trivial baseline")
    axes.set(xlim=(0, 1), xlabel="F1")
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def confusion_matrix(
    references: Mapping[str, str], predictions: Mapping[str, Labels], result: Result
) -> Figure:
    answers = {item: "+".join(labels.chosen) or "(none)" for item, labels in predictions.items()}
    labels = sorted({*references.values(), *answers.values()})
    counts = np.zeros((len(labels), len(labels)), dtype=int)
    for item, true in references.items():
        counts[labels.index(true), labels.index(answers[item])] += 1
    figure, axes = _canvas(6, 6)
    axes.imshow(counts, cmap="Blues")
    for row, column in np.argwhere(counts):
        colour = "white" if counts[row, column] > counts.max() / 2 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="predicted", ylabel="reference")
    return figure


def tempo_scatter(
    references: Mapping[str, float], predictions: Mapping[str, float], result: Result
) -> Figure:
    true, estimated = np.array([(bpm, predictions[item]) for item, bpm in references.items()]).T
    right = abs(estimated - true) <= TOLERANCE * true
    figure, axes = _canvas(6, 6)
    top = 1.05 * max(true.max(), estimated.max())
    for factor, style, label in ((1, "-", "equal"), (2, ":", "double or half"), (1 / 2, ":", "")):
        axes.plot([0, top], [0, top * factor], style, color=GREY, zorder=0, label=label)
    for shown, colour, label in ((right, BLUE, "within 4%"), (~right, ORANGE, "wrong")):
        axes.scatter(true[shown], estimated[shown], 14, colour, label=f"{label} ({shown.sum()})")
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="reference (BPM)", ylabel="estimate (BPM)")
    axes.legend(loc="lower right")
    return figure


def piano_roll(
    references: Mapping[str, Notes], predictions: Mapping[str, Notes], result: Result
) -> Figure:
    """The opening of the first test piece."""
    item = next(iter(references))
    figure, axes = _canvas(10, 5)
    layers = (references[item], GREY, 5, "reference"), (predictions[item], BLUE, 1.5, "predicted")
    for notes, colour, width, label in layers:
        shown = notes[notes["onset"] < ROLL_SECONDS]
        ends = np.minimum(shown["offset"], ROLL_SECONDS)
        axes.hlines(shown["pitch"], shown["onset"], ends, colors=colour, lw=width, label=label)
    axes.set(xlabel="seconds", ylabel="MIDI pitch")
    axes.set_title(item, fontsize="medium", parse_math=False)
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def _canvas(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots()
