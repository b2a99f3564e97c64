"""`model.ckpt`: weights, and a card with all that is needed to rebuild their task."""

import inspect
import zipfile
from pathlib import Path
from pickle import UnpicklingError
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import torch
from pydantic import BaseModel

from musicbench.errors import BadFile, reading
from musicbench.files import PathLike, checksum, digest, whole
from musicbench.registry import MODELS, TASKS, look_up
from musicbench.scoring.scorer import scorer_for
from musicbench.settings import Training
from musicbench.tasks.base import Task

if TYPE_CHECKING:  # `predict` should not wait for mirdata
    from musicbench.datamodules.splits import Subset

FORMAT = 1
CHECKPOINT_FILE = "model.ckpt"


class Heard(BaseModel, frozen=True):
    """The items that trained a model or chose its epoch."""

    datasets: list[str] = []
    items: list[str] = []
    groups: list[str] = []
    """Both as `dataset/name`."""
    audio_hashes: list[str] = []
    partial: bool = False

    @classmethod
    def of(cls, dataset: str, *subsets: "Subset") -> "Heard":
        audio = {item: each for subset in subsets for item, each in subset.audio.items()}
        return cls(
            datasets=[dataset],
            items=[f"{dataset}/{item}" for item in audio],
            groups=sorted({f"{dataset}/{i.group}" for subset in subsets for i in subset.items}),
            audio_hashes=[each.source_hash for each in audio.values()],
            partial=any(subset.partial for subset in subsets),
        )

    def among(self, dataset: str, subset: "Subset") -> list[str]:
        """The items of `subset` that were heard, under that id or as that very file."""
        items, hashes = set(self.items), set(self.audio_hashes)
        return [
            item
            for item, audio in subset.audio.items()
            if f"{dataset}/{item}" in items or audio.source_hash in hashes
        ]


class Card(BaseModel, frozen=True):
    format: int = FORMAT
    task: str
    primary: str
    labels: list[str]
    model: str
    """A registered name, never a path to code: a checkpoint cannot choose what runs."""
    options: dict[str, Any]
    training: Training
    quick: bool
    heard: Heard = Heard()

    def build(self) -> Task:
        """The task with a fresh model, whose weights follow from the seed."""
        task, model = self._classes()
        torch.manual_seed(self.training.seed)
        network = model(task.outputs(self.labels), **self.options)
        return task(network, scorer_for(self.task, self.labels), self.training, self.primary)

    def code_hash(self) -> str:
        """Of the source beside the task, the model and the scorer: after an edit, a run is new."""
        classes = *self._classes(), type(scorer_for(self.task))
        folders = [Path(inspect.getfile(each)).parent for each in classes]
        return digest([checksum(file) for each in folders for file in sorted(each.glob("*.py"))])[
            :12
        ]

    def _classes(self) -> tuple[Any, Any]:
        trainable = {name: task.module for name, task in TASKS.items() if task.module}
        task, model = look_up("task", self.task, trainable), look_up("model", self.model, MODELS)
        return resolve_name(task), resolve_name(model.module)


def save_checkpoint(card: Card, weights: dict[str, torch.Tensor], path: Path) -> None:
    with whole(path) as scratch, scratch.open("wb") as stream:
        torch.save({"musicbench": card.model_dump(mode="json"), "state_dict": weights}, stream)


def checkpoint_file(place: PathLike) -> Path:
    """The checkpoint that a user means: a file, or the one in a result's folder."""
    path = Path(place).expanduser()
    return path / CHECKPOINT_FILE if path.is_dir() else path


def load_checkpoint(path: Path) -> tuple[Card, Task]:
    """The card, and the task in evaluation mode. The file is loaded as weights only."""
    with reading(path, "a musicbench checkpoint"):
        with zipfile.ZipFile(path) as archive:  # torch would load a flipped bit without a word
            if archive.testzip():
                raise BadFile(path, "is damaged: its contents fail their checksum.")
        try:
            stored = torch.load(path, map_location="cpu", weights_only=True)
        except UnpicklingError:
            raise BadFile(path, "holds code as well as weights, so it was not loaded.") from None
        if "musicbench" not in stored:
            raise BadFile(path, f"is not a {CHECKPOINT_FILE} that `musicbench run` wrote.")
        if stored["musicbench"]["format"] > FORMAT:
            raise BadFile(path, "was written by a newer musicbench. Upgrade to open it.")
        card = Card(**stored["musicbench"])
        task = card.build()
        task.load_state_dict(stored["state_dict"])
    return card, task.eval()
