"""Pictures of the space in which a zero-shot model compares audio with labels."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from musicbench.reports.figures import BLUE, GREY, ORANGE, canvas

MOST_LABELS, NEIGHBOURS = 40, 3
LETTER = 0.021, 0.045  # its width and height, about: a label that would cover another is left out


@rc_context({"text.parse_math": False})
def space_figures(task: Any, references: Mapping[str, Collection[str]]) -> dict[str, Figure]:
    """Of a task that has just been tested. A plain classifier has no such space."""
    if len(getattr(task, "remembered", ())) < 3:
        return {}
    labels, seen = list(task.asked), set(task.seen_labels)
    true = np.array([[n in references[item] for n in labels] for item in task.remembered])
    by_count = np.argsort(-true.sum(axis=0), kind="stable")
    kinds = [[i for i in by_count if (labels[i] in seen) == side] for side in (False, True)]
    shown = sorted(
        [*kinds[0][: max(MOST_LABELS // 2, MOST_LABELS - len(kinds[1]))], *kinds[1]][:MOST_LABELS]
    )
    colours = [BLUE if label in seen else ORANGE for label in labels]
    has_unseen: Any = true[:, kinds[0]].any(axis=1)
    return {
        "space": _space(task, shown, colours, has_unseen),
        "neighbours": _neighbours(task, shown, colours),
    }


def _space(
    task: Any, shown: Sequence[int], colours: Sequence[str], has_unseen: np.ndarray
) -> Figure:
    """Directions are what count, so labels and recordings are each scaled to fill the picture."""
    audio = np.stack(list(task.remembered.values()))
    audio, keys = audio - audio.mean(axis=0), task.keys.numpy() - task.keys.numpy().mean(axis=0)
    plane = np.linalg.svd(audio, full_matrices=False)[2][:2].T
    points, places = (
        x / (np.linalg.norm(x, axis=1).max() or 1) for x in (audio @ plane, keys @ plane)
    )
    figure, axes = canvas(9, 8)
    kinds = (
        (~has_unseen, GREY, "with seen labels only"),
        (has_unseen, ORANGE, "with an unseen label"),
    )
    for rows, colour, about in (each for each in kinds if each[0].any()):
        axes.scatter(
            points[rows, 0],
            points[rows, 1],
            s=18,
            c=colour,
            alpha=0.6,
            lw=0,
            label=f"recording {about}",
        )
    written: list[int] = []
    for index in sorted(shown, key=lambda index: colours[index] != ORANGE):
        place, name = places[index], task.asked[index]
        gaps = ((abs(place - places[i]), (len(name) + len(task.asked[i])) / 2) for i in written)
        if all(gap[0] > LETTER[0] * letters or gap[1] > LETTER[1] for gap, letters in gaps):
            written.append(index)
            style: Any = {
                "color": colours[index],
                "size": "small",
                "weight": "bold",
                "ha": "center",
            }
            axes.annotate(name, place, (0, 6), textcoords="offset points", **style)
    for colour, about in ((BLUE, "seen label"), (ORANGE, "unseen label")):
        if own := [index for index in written if colours[index] == colour]:
            axes.scatter(
                places[own, 0],
                places[own, 1],
                s=55,
                c=colour,
                marker="D",
                edgecolors="white",
                label=about,
            )
    axes.set(xticks=[], yticks=[], xlabel="the recordings' first two principal components")
    axes.margins(0.1)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _neighbours(task: Any, shown: Sequence[int], colours: Sequence[str]) -> Figure:
    spaces = {"nearest in the learned space": task.likeness().numpy()}
    if hasattr(task, "vectors"):
        vectors = task.vectors(task.asked).numpy()
        unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
        spaces["nearest by side information"] = unit @ unit.T
    width = 0.4 + 0.075 * max(len(label[:30]) for label in task.asked)
    columns = 1 + NEIGHBOURS * len(spaces)
    figure, axes = canvas(max(8, width * columns), 1.3 + 0.24 * len(shown))
    for row, index in enumerate(shown, start=1):
        nearest = (np.argsort(-each[index]) for each in spaces.values())
        cells = {0: index}
        for first, order in zip(range(1, columns, NEIGHBOURS), nearest, strict=True):
            cells |= dict(enumerate(order[order != index][:NEIGHBOURS], first))
        for column, label in cells.items():
            weight = "normal" if column else "bold"
            text = task.asked[label][:30]
            axes.text(column, row, text, color=colours[label], size="small", weight=weight)
    for first, title in zip(range(1, columns, NEIGHBOURS), spaces, strict=True):
        axes.text(first, 0, title)
        axes.axvline(first - 0.06, color=GREY)
    axes.set(xlim=(0, columns), ylim=(len(shown) + 0.5, -1), xticks=[], yticks=[], frame_on=False)
    axes.set_xlabel("Seen labels are blue, unseen ones orange.")
    return figure
