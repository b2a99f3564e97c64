"""Pictures of one recording's prediction over time."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, ScalarFormatter

from musicbench.files import whole
from musicbench.reports.figures import GREY, ORANGE
from musicbench.scoring.tempo import SLOWEST_BPM

MOST_COLUMNS = 600  # the picture has no pixels for more


def tempogram(
    seconds: np.ndarray, probabilities: np.ndarray, local: np.ndarray, overall: float
) -> Figure:
    """`probabilities` is `[times, tempi]`. A tempo of 0 is none."""
    figure = Figure((10, 4.5), layout="constrained")
    axes = figure.subplots()
    firsts = np.arange(0, len(seconds), -(-len(seconds) // MOST_COLUMNS))
    shown = np.maximum.reduceat(probabilities, firsts)
    end = seconds[0] + seconds[-1]  # the times are the middles of equal steps
    times = np.append(firsts, len(seconds)) * end / len(seconds)
    tempi = SLOWEST_BPM - 0.5 + np.arange(probabilities.shape[1] + 1)
    mesh = axes.pcolormesh(times, tempi, shown.T, cmap="Blues", vmin=0, vmax=shown.max() or 1)
    figure.colorbar(mesh, label="probability", pad=0.01)
    axes.plot(seconds[local > 0], local[local > 0], ".", ms=3, color=ORANGE, label="local tempo")
    if overall:
        axes.axhline(overall, color=GREY, linestyle="--", label=f"overall: {overall:g} BPM")
    else:
        axes.text(0.5, 0.5, "no tempo", ha="center", transform=axes.transAxes)
    axes.set(xlabel="seconds", ylabel="BPM", yscale="log", yticks=[30, 40, 60, 80, 120, 160, 240])
    axes.yaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def save(figure: Figure, title: str, path: Path) -> None:
    figure.suptitle(title, parse_math=False)
    with whole(path) as scratch:
        figure.savefig(scratch, dpi=110)
