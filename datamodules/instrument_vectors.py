"""Each tag described by the instruments of its tracks, as in Choi, Lee, Park and Nam 2019.

Like theirs, the sums run over all of a dataset's tracks, the test tracks among them.
"""

from typing import TYPE_CHECKING, Literal

import numpy as np

from musicbench.errors import InputError
from musicbench.formats.partial_labels import PRESENT, likelihoods_of

if TYPE_CHECKING:  # `predict` should not wait for mirdata
    from musicbench.datamodules.base import Dataset


def instrument_vectors(
    dataset: "Dataset", votes: Literal["confidence", "count"] = "confidence"
) -> dict[str, np.ndarray]:
    """For each tag, the votes for each instrument and then against each, as z-scores."""
    instruments = dataset.labels.get("instruments", ())
    if not instruments:
        raise InputError(f"{dataset.name} has no instrument annotations. Set `words` otherwise.")
    sums = {tag: np.zeros((2, len(instruments))) for tag in dataset.labels["tags"]}
    for track in map(dataset.track, dataset.entries):
        for name, likelihood in likelihoods_of(track.instruments, instruments).items():
            vote = 1 if votes == "count" else abs(likelihood - PRESENT)
            for tag in track.tags:
                sums[tag][int(likelihood <= PRESENT), instruments.index(name)] += vote
    return {tag: (each - each.mean()).ravel() / (each.std() or 1) for tag, each in sums.items()}
