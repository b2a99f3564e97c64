"""Reading the Keras files of the `tempocnn` package. They are AGPL: the user brings them."""

import json
from pathlib import Path

import h5py
import torch
from torch import nn

from musicbench.errors import BadFile
from musicbench.files import checksum

PAPERS_FILE = "622751f2c5395028dee0554be8c9292081191b167135eac35de7ff160fdd8973"
PAPERS_DATASETS = ["extended-ballroom", "lmd-tempo", "mtg-tempo"]
# In the order of Keras's own weights.
TENSORS = ("weight", "bias", "running_mean", "running_var")


def trained_on(path: Path) -> list[str]:
    """Known only of `ismir2018.h5`."""
    return PAPERS_DATASETS if checksum(path) == PAPERS_FILE else []


def load(path: Path, model: nn.Module) -> None:
    """Fill a `TempoCnn`, layer by layer. Only arrays are read, so nothing in the file runs."""
    if "fma" in path.name.lower():  # the package, too, goes by the name
        raise BadFile(path, "counts tempi on a logarithmic scale, which tempo-cnn does not.")
    ours = [
        getattr(layer, name)
        for layer in model.modules()
        for name in TENSORS
        if hasattr(layer, name)
    ]
    with h5py.File(path) as file, torch.no_grad():
        layers = json.loads(file.attrs["model_config"])["config"]["layers"]
        groups = [file["model_weights"][layer["config"]["name"]] for layer in layers]
        theirs = [group[name] for group in groups for name in group.attrs["weight_names"]]
        # Keras's axes run the other way, and its filters along time keep an axis for the bands.
        if [_sizes(each.shape) for each in theirs] != [_sizes(_keras(t).shape) for t in ours]:
            raise BadFile(path, "is another network than that of ismir2018.h5 and cnn.h5.")
        for tensor, array in zip(ours, theirs, strict=True):
            _keras(tensor).copy_(torch.from_numpy(array[()]).view(_keras(tensor).shape))


def _keras(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.permute(*reversed(range(tensor.ndim)))


def _sizes(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size > 1]
