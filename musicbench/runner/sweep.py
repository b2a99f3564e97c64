"""The picture of a metric against the severity of each degradation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from musicbench.audio.degrade import KINDS, Degradation
from musicbench.benchmark import degraded_name
from musicbench.progress import say
from musicbench.reports.figures import BLUE, GREY, ORANGE, save_figure
from musicbench.reports.tracking import Tracker
from musicbench.results.record import Result

PANELS_ACROSS = 3


def plot_sweeps(results: Sequence[Result], wandb_project: str | None) -> None:
    """Add it to each clean result that has degraded ones beside it."""
    for clean in results:
        worse = [r for r in results if r.benchmark == degraded_name(clean.benchmark, r.degradation)]
        if worse and clean.folder:
            picture: Path = clean.folder / "figures" / "degradation.png"
            save_figure(_curves(clean, worse), clean, picture)
            say(f"{clean.primary} against severity: {picture}")
            out, run = clean.folder.parents[2], degraded_name(clean.benchmark, "degradations")
            with Tracker(out, clean.system, run, {}, wandb_project) as tracker:
                tracker.log_picture(picture)


def _curves(clean: Result, worse: Sequence[Result]) -> Figure:
    scores = {Degradation.parse(each.degradation or ""): each.score for each in worse}
    kinds = [kind for kind in KINDS if any(each.kind == kind for each in scores)]
    across, down = min(len(kinds), PANELS_ACROSS), -(-len(kinds) // PANELS_ACROSS)
    figure = Figure((max(6, 3.6 * across), 1 + 2.8 * down), layout="constrained")
    for place, kind in enumerate(kinds, start=1):
        axes = figure.add_subplot(down, across, place, sharey=next(iter(figure.axes), None))
        mild, *_, severe = KINDS[kind].sweep
        own = sorted((d for d in scores if d.kind == kind), key=lambda d: d.level * (severe - mild))
        estimates = [clean.score, *(scores[each] for each in own)]
        values, lows, highs = np.array([(e.value, e.low, e.high) for e in estimates], float).T
        axes.fill_between(
            range(len(values)), lows, highs, color=GREY, alpha=0.5, label="95% interval"
        )
        axes.plot(values, "o-", color=BLUE, label=clean.model)
        trivial = clean.baseline.metrics[clean.primary].value
        axes.axhline(trivial, color=ORANGE, linestyle="--", label="trivial baseline")
        axes.set_xticks(range(len(values)), ["clean", *(f"{each.level:g}" for each in own)])
        axes.set(xlabel=f"{kind} ({KINDS[kind].unit})", ylabel=clean.primary)
    figure.axes[0].set_ylim(bottom=0)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
