"""Pictures of one recording's prediction over time."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator, ScalarFormatter

from musicbench.files import whole
from musicbench.formats.labels import Labels
from musicbench.formats.midi import FAMILIES, FAMILY_SIZE, PEDAL, Notes, families_of
from musicbench.formats.vocabulary import spelt_out
from musicbench.reports.figures import ORANGE
from musicbench.reports.note_figures import draw_notes
from musicbench.scoring.tempo import SLOWEST_BPM

MOST_COLUMNS = 600  # the picture has no pixels for more
ROW_SECONDS, MOST_ROWS, MOST_LABELS = 90, 8, 20
FAMILY_COLOURS = colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)])


def tempogram(
    seconds: np.ndarray, probabilities: np.ndarray, local: np.ndarray, overall: float
) -> Figure:
    """`probabilities` is `[times, tempi]`. A tempo of 0 is none."""
    figure = Figure((10, 4.5), layout="constrained")
    axes = figure.subplots()
    times, shown = _columns(seconds, probabilities)
    tempi = SLOWEST_BPM - 0.5 + np.arange(probabilities.shape[1] + 1)
    mesh = axes.pcolormesh(times, tempi, shown.T, cmap="Blues", vmin=0, vmax=shown.max() or 1)
    figure.colorbar(mesh, label="probability", pad=0.01)
    axes.plot(
        seconds[local > 0],
        local[local > 0],
        "o",
        ms=4 if len(local) < 200 else 2,
        color=ORANGE,
        mec="white",
        mew=0.4,
        label="local tempo",
    )
    if overall:
        axes.axhline(
            overall, color="black", linestyle=":", linewidth=0.6, label=f"overall: {overall:g} BPM"
        )
    else:
        axes.text(0.5, 0.5, "no tempo", ha="center", transform=axes.transAxes)
    axes.set(xlabel="seconds", ylabel="BPM", yscale="log", yticks=[30, 40, 60, 80, 120, 160, 240])
    axes.yaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def labels_over_time(
    seconds: np.ndarray, probabilities: np.ndarray, labels: Sequence[str], overall: Labels
) -> Figure:
    """`probabilities` is `[times, labels]`. The strongest labels come first, the chosen in bold."""
    scores = overall.scores or {}
    order = sorted(range(len(labels)), key=lambda index: -scores[labels[index]])[:MOST_LABELS]
    figure = Figure((10, 1.3 + 0.3 * len(order)), layout="constrained")
    axes = figure.subplots()
    times, shown = _columns(seconds, probabilities[:, order])
    rows = np.arange(len(order) + 1) - 0.5
    mesh = axes.pcolormesh(times, rows, shown.T, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(mesh, label="probability", pad=0.01)
    axes.hlines(rows, 0, times[-1], color="white", linewidth=2)
    names = [labels[index] for index in order]
    ticks = [f"{spelt_out(name)}  {scores[name]:.2f}" for name in names]
    axes.set_yticks(range(len(order)), ticks, parse_math=False)
    for tick, name in zip(axes.get_yticklabels(), names, strict=True):
        tick.set_fontweight("bold" if name in overall.chosen else "normal")
    axes.set(xlabel="seconds", ylim=(rows[-1], rows[0]), ylabel="over the whole recording")
    return figure


def piano_roll(notes: Notes, seconds: float) -> Figure:
    """Coloured by velocity, or by instrument if there are several. A long piece gets more rows."""
    rows = min(MOST_ROWS, math.ceil(seconds / ROW_SECONDS))
    span, families, played = seconds / rows, families_of(notes), notes[notes["program"] != PEDAL]
    low, high = played["pitch"].min(initial=60) - 2, played["pitch"].max(initial=72) + 2
    figure = Figure((12, 1 + 2.6 * rows))
    # Fixed margins: working them out would take longer than transcribing a short piece.
    inch = 1 / figure.get_figheight()
    figure.subplots_adjust(0.06, 0.55 * inch, 0.83, 1 - 0.5 * inch, hspace=0.15)
    for row, axes in enumerate(figure.subplots(rows, squeeze=False)[:, 0]):
        shown = notes[(notes["offset"] > row * span) & (notes["onset"] < (row + 1) * span)]
        keys, presses = shown[shown["program"] != PEDAL], shown[shown["program"] == PEDAL]
        bars = draw_notes(axes, keys, edgecolors="face", linewidths=0.5)  # or short notes vanish
        if len(families) > 1:
            places = [
                families.index(FAMILIES[int(each) // FAMILY_SIZE]) for each in keys["program"]
            ]
            bars.set_facecolor(FAMILY_COLOURS[places])
        else:
            bars.set(array=keys["velocity"], cmap="viridis", clim=(0, 127))
        axes.hlines([low] * len(presses), presses["onset"], presses["offset"], ORANGE, linewidth=3)
        axes.set(xlim=(row * span, (row + 1) * span), ylim=(low - 1, high), ylabel="MIDI pitch")
    axes.set_xlabel("seconds")
    legend = [Patch(color=ORANGE, label="pedal")] * (len(played) < len(notes))
    if len(families) > 1:
        legend += [Patch(color=c, label=n) for c, n in zip(FAMILY_COLOURS, families, strict=False)]
    else:
        figure.colorbar(
            bars, figure.add_axes((0.85, 0.55 * inch, 0.012, 2 * inch)), label="velocity"
        )
    figure.legend(
        handles=legend, loc="upper left", bbox_to_anchor=(0.83, 1 - 0.4 * inch), frameon=False
    )
    return figure


def save(figure: Figure, title: str, path: Path) -> None:
    figure.axes[0].set_title(title, parse_math=False)
    with whole(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in another script
        figure.savefig(scratch, dpi=110)


def _columns(seconds: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges of the columns to draw, and the highest values in each."""
    firsts = np.arange(0, len(seconds), -(-len(seconds) // MOST_COLUMNS))
    end = seconds[0] + seconds[-1]  # the times are the middles of equal steps
    return np.append(firsts, len(seconds)) * end / len(seconds), np.maximum.reduceat(values, firsts)
