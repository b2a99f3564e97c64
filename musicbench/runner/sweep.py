"""Pictures across results: a metric against each degradation's severity, or training step."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from musicbench.audio.degrade import KINDS, Degradation
from musicbench.benchmark import degraded_name
from musicbench.progress import say
from musicbench.reports.figures import BLUE, GREY, ORANGE, canvas, save_figure
from musicbench.reports.tracking import Tracker
from musicbench.results.record import Result

PANELS_ACROSS = 3


def plot_sweeps(results: Sequence[Result], out: Path, wandb_project: str | None) -> None:
    """Add it to each clean result that has degraded ones beside it."""
    for clean in results:
        beside = (
            r
            for r in results
            if r.folder and clean.folder and r.folder.parent == clean.folder.parent
        )
        worse = [r for r in beside if r.benchmark == degraded_name(clean.benchmark, r.degradation)]
        if worse and clean.folder:
            picture: Path = clean.folder / "figures" / "degradation.png"
            save_figure(_curves(clean, worse), clean, picture)
            say(f"{clean.primary} against severity: {picture}")
            run = degraded_name(clean.benchmark, "degradations")
            with Tracker(out, clean.system, run, {}, wandb_project) as tracker:
                tracker.log_picture(picture)


def plot_steps(results: Sequence[Result], out: Path, name: str, wandb_project: str | None) -> None:
    """For each benchmark, the checkpoints in the order of their steps."""
    for benchmark in dict.fromkeys(each.benchmark for each in results):
        series = [each for each in results if each.benchmark == benchmark]
        steps = [each.provenance["step"] for each in series]
        figure, axes = canvas(7, 4.2)
        if None in steps or len(set(steps)) < len(steps):
            steps = list(range(len(series)))
            names = [each.system for each in series]
            axes.set_xticks(steps, names, rotation=30, ha="right", parse_math=False)
        else:
            axes.set_xlabel("training step")
        _draw(axes, steps, series)
        figure.legend(loc="outside lower center", ncols=3)
        picture = out / f"{name}-steps" / f"{benchmark.replace('/', '-')}.png"
        save_figure(figure, series[0].model_copy(update={"system": name}), picture)
        say(f"{series[0].primary} against training step: {picture}")
        with Tracker(out, name, f"{benchmark}+steps", {}, wandb_project) as tracker:
            tracker.log_picture(picture)


def _draw(axes: Axes, places: Sequence[int], series: Sequence[Result]) -> None:
    first, scores = series[0], [each.score for each in series]
    values, lows, highs = np.array([(e.value, e.low, e.high) for e in scores], float).T
    axes.fill_between(places, lows, highs, color=GREY, alpha=0.5, label="95% interval")
    axes.plot(places, values, "o-", color=BLUE, label=first.model)
    trivial = first.baseline.metrics[first.primary].value
    axes.axhline(trivial, color=ORANGE, linestyle="--", label="trivial baseline")
    axes.set_ylabel(first.primary)


def _curves(clean: Result, worse: Sequence[Result]) -> Figure:
    scores = {Degradation.parse(each.degradation or ""): each for each in worse}
    kinds = [kind for kind in KINDS if any(each.kind == kind for each in scores)]
    across, down = min(len(kinds), PANELS_ACROSS), -(-len(kinds) // PANELS_ACROSS)
    figure = Figure((max(6, 3.6 * across), 1 + 2.8 * down), layout="constrained")
    for place, kind in enumerate(kinds, start=1):
        axes = figure.add_subplot(down, across, place, sharey=next(iter(figure.axes), None))
        mild, *_, severe = KINDS[kind].sweep
        own = sorted((d for d in scores if d.kind == kind), key=lambda d: d.level * (severe - mild))
        _draw(axes, range(len(own) + 1), [clean, *(scores[each] for each in own)])
        axes.set_xticks(range(len(own) + 1), ["clean", *(f"{each.level:g}" for each in own)])
        axes.set_xlabel(f"{kind} ({KINDS[kind].unit})")
    figure.axes[0].set_ylim(bottom=0)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
