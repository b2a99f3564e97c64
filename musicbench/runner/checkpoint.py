"""`model.ckpt`: weights, and a card with all that is needed to rebuild their task."""

import inspect
import zipfile
from pathlib import Path
from pickle import UnpicklingError
from pkgutil import resolve_name
from typing import Any

import torch
from pydantic import BaseModel

from musicbench.errors import BadFile, reading
from musicbench.files import PathLike, checksum, digest, whole
from musicbench.registry import MODELS, TASKS, look_up
from musicbench.runner.heard import Heard
from musicbench.scoring.scorer import scorer_for
from musicbench.settings import Training
from musicbench.tasks.base import Task

FORMAT = 1
CHECKPOINT_FILE = "model.ckpt"


class Card(BaseModel, frozen=True):
    format: int = FORMAT
    task: str
    primary: str
    labels: list[str] = []
    model: str
    """A registered name, never a path to code: a checkpoint cannot choose what runs."""
    options: dict[str, Any] = {}
    training: Training = Training()
    quick: bool = False
    heard: Heard = Heard()

    @property
    def tasks(self) -> list[str]:
        """The task that it trained on, and those that its model learns along with that."""
        along = (task for task in TASKS[self.task].teaches if task in MODELS[self.model].tasks)
        return [self.task, *along]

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
        return resolve_name(model.taught_by or task), resolve_name(model.module)


def save_checkpoint(card: Card, weights: dict[str, torch.Tensor], path: Path) -> None:
    with whole(path) as scratch, scratch.open("wb") as stream:
        torch.save({"musicbench": card.model_dump(mode="json"), "state_dict": weights}, stream)


def checkpoint_file(place: PathLike) -> Path:
    """The checkpoint that a user means: a file, or the one in a result's folder."""
    path = Path(place).expanduser()
    return path / CHECKPOINT_FILE if path.is_dir() else path


def load_checkpoint(path: Path, task_name: str | None = None) -> tuple[Card, Task]:
    """The card, and the task in evaluation mode: by default the one that it trained on."""
    is_keras = path.suffix.lower() == ".h5"
    with reading(path, "tempocnn weights" if is_keras else "a musicbench checkpoint"):
        card, weights = _read_tempocnn(path) if is_keras else _read(path)
        if task_name and task_name not in card.tasks:
            raise BadFile(path, f"cannot do {task_name}: it is for {' and '.join(card.tasks)}.")
        task = card.model_copy(update={"task": task_name or card.task}).build()
        task.load_state_dict(weights)
    return card, task.eval()


def _read(path: Path) -> tuple[Card, dict[str, torch.Tensor]]:
    """The file is loaded as weights only."""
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
    return Card(**stored["musicbench"]), stored["state_dict"]


def _read_tempocnn(path: Path) -> tuple[Card, dict[str, torch.Tensor]]:
    from musicbench.models import tempocnn_weights  # only this needs h5py

    heard = Heard(datasets=tempocnn_weights.trained_on(path), itemised=False)
    card = Card(task="tempo", primary="accuracy1", model="tempo-cnn", heard=heard)
    task = card.build()
    tempocnn_weights.load(path, task.model)
    return card, task.state_dict()
