"""Figures of the tasks that have classes."""

import math
from collections.abc import Collection, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from musicbench.formats.key import TONICS
from musicbench.formats.labels import Labels
from musicbench.formats.partial_labels import likelihoods_of
from musicbench.reports.figures import BLUE, GREY, ORANGE, canvas
from musicbench.results.record import Result

MOST_BARS, PANELS_ACROSS = 60, 4


def f1_by_label(references: object, predictions: object, result: Result) -> Figure:
    names = [name for name in result.metrics if name.startswith("f1/")]
    labels, scores = [name.removeprefix("f1/") for name in names], result.metrics
    figure, axes = canvas(7, 1.8 + 0.3 * len(names))
    axes.barh(labels, [scores[name].value for name in names], color=BLUE, label=result.model)
    lows, highs = np.array([(scores[name].low, scores[name].high) for name in names], float).T
    axes.hlines(labels, lows, highs, color="black", label="95% interval")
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
    figure, axes = canvas(6, 6)
    _draw_counts(axes, counts, zeros=False)
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="predicted", ylabel="reference")
    return figure


def by_class(references: object, predictions: object, result: Result) -> Figure:
    shown = sorted(result.by_class.items(), key=lambda each: each[1])[:MOST_BARS]
    figure, axes = canvas(7, 1.5 + 0.25 * len(shown))
    axes.barh([name for name, _ in shown], [value for _, value in shown], color=BLUE)
    axes.set(xlim=(0, 1), xlabel=result.class_metric)
    axes.margins(y=0.01)
    if len(shown) < len(result.by_class):
        axes.set_title(f"the worst {len(shown)} of {len(result.by_class)}", fontsize="medium")
    return figure


def confusion_by_label(
    references: Mapping[str, Collection[str]], predictions: Mapping[str, Labels], result: Result
) -> Figure:
    """A 2 x 2 matrix for each label, over the items that say whether they have it."""
    counts = {label: np.zeros((2, 2), dtype=int) for label in result.labels}
    for item, true in references.items():
        for label in likelihoods_of(true, result.labels):
            counts[label][int(label in true), int(label in predictions[item].chosen)] += 1
    shown = result.labels[:MOST_BARS]
    rows = math.ceil(len(shown) / PANELS_ACROSS)
    figure = Figure((2.2 * PANELS_ACROSS, 0.8 + 1.9 * rows), layout="constrained")
    for place, label in enumerate(shown, start=1):
        axes = figure.add_subplot(rows, PANELS_ACROSS, place)
        _draw_counts(axes, counts[label])
        axes.set_xticks([0, 1], ["no", "yes"])
        axes.set_yticks([0, 1], ["no", "yes"])
        axes.set_title(label, fontsize="medium")
    figure.supxlabel("predicted", fontsize="medium")
    figure.supylabel("reference", fontsize="medium")
    return figure


def class_counts(references: object, predictions: object, result: Result) -> Figure:
    splits = {**result.class_counts, "test": result.class_sizes}
    labels, height = result.labels[:MOST_BARS], 0.85 / len(splits)
    figure, axes = canvas(7, 1.6 + 0.16 * len(splits) * len(labels))
    for index, (split, counts) in enumerate(splits.items()):
        places = np.arange(len(labels)) + (index - (len(splits) - 1) / 2) * height
        sizes = [counts.get(label, 0) for label in labels]
        colour = {"train": BLUE, "validation": GREY, "test": ORANGE}[split]
        bars = axes.barh(places, sizes, height, color=colour, label=split)
        axes.bar_label(bars, padding=2, fontsize="x-small")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="items", ylim=(len(labels) - 0.5, -0.5))
    axes.margins(x=0.08)
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def key_errors(
    references: Mapping[str, str], predictions: Mapping[str, str], result: Result
) -> Figure:
    """How far the estimates lie from the references, in semitones and in mode."""
    modes = {(a, b): f"{a} as {b}" for a in ("major", "minor") for b in ("major", "minor")}
    counts = np.zeros((len(modes), 12), dtype=int)
    for item, true in references.items():
        tonics, kinds = zip(
            *(key.partition(" ")[::2] for key in (true, predictions[item])), strict=True
        )
        if kinds in modes:
            interval = TONICS.index(tonics[1]) - TONICS.index(tonics[0])
            counts[list(modes).index(kinds), interval] += 1
    figure, axes = canvas(8, 3.4)
    _draw_counts(axes, counts, zeros=False)
    axes.set_yticks(range(len(modes)), modes.values())
    axes.set(xticks=range(12), xlabel="semitones from the reference's tonic up to the estimate's")
    return figure


def _draw_counts(axes: Axes, counts: np.ndarray, zeros: bool = True) -> None:
    axes.imshow(counts, cmap="Blues", vmin=0)
    for row, column in np.argwhere(counts + zeros):
        colour = "white" if counts[row, column] > counts.max() / 2 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
