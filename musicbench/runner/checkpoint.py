"""`model.ckpt`: weights, and a card with all that is needed to rebuild their task."""

import hashlib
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
from musicbench.models.borrowed import borrowed_by
from musicbench.registry import MODELS, TASKS, look_up
from musicbench.runner.heard import Heard
from musicbench.scoring.scorer import scorer_for
from musicbench.settings import Training
from musicbench.tasks.base import Task

FORMAT = 1
CHECKPOINT_FILE = "model.ckpt"
TEMPOCNN = "musicbench.models.tempocnn_weights"  # loaded on use: only it needs h5py


class Card(BaseModel, frozen=True):
    format: int = FORMAT
    task: str
    primary: str
    labels: list[str] = []
    model: str
    """A registered name, never a path to code: a checkpoint cannot choose what runs."""
    options: dict[str, Any] = {}
    task_options: dict[str, Any] = {}
    blueprint: dict[str, Any] | None = None
    """The shape of a model that began as a download, so that loading it needs none."""
    training: Training = Training()
    quick: bool = False
    heard: Heard = Heard()

    @property
    def tasks(self) -> list[str]:
        """The task that it trained on, and those that its model learns along with that."""
        along = (task for task in TASKS[self.task].teaches if task in MODELS[self.model].tasks)
        return [self.task, *along]

    @property
    def settings(self) -> dict[str, Any]:
        """All that can change a result."""
        return self.training.model_dump(exclude={"workers"}) | self.task_options | self.options

    def build(self) -> Task:
        """The task with a fresh model, whose weights follow from the seed."""
        task, model = classes_of(self.task, self.model)
        torch.manual_seed(self.training.seed)
        shape = {"blueprint": self.blueprint} if self.blueprint else {}
        network = model(task.outputs(self.labels), **self.options, **shape)
        scorer = scorer_for(self.task, self.labels)
        return task(network, scorer, self.training, self.primary, **self.task_options)

    def of(self, task: Task) -> "Card":
        """The card to store with the task that this one built."""
        name = getattr(task.model, "pretrained", None)
        heard = Heard(pretrained={name: weights_hash(task.model)} if name else {})
        blueprint = getattr(task.model, "blueprint", None)
        return self.model_copy(update={"heard": heard, "blueprint": blueprint})

    def code_hash(self) -> str:
        """Of the source beside the task, the model and the scorer: after an edit, a run is new."""
        classes = *classes_of(self.task, self.model), type(scorer_for(self.task))
        folders = [Path(inspect.getfile(each)).parent for each in classes]
        return digest([checksum(file) for each in folders for file in sorted(each.glob("*.py"))])[
            :12
        ]


def classes_of(task: str, model: str) -> tuple[Any, Any]:
    """The `Task` and the `nn.Module` of these names."""
    module, entry = look_up("task", task, TASKS).module, look_up("model", model, MODELS)
    return resolve_name(entry.taught_by or module), resolve_name(entry.module)


def weights_hash(model: torch.nn.Module) -> str:
    running = hashlib.sha256()
    for tensor in (t for each in (model, *borrowed_by(model)) for t in each.state_dict().values()):
        running.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy())
    return running.hexdigest()[:32]


def save_checkpoint(card: Card, weights: dict[str, torch.Tensor], path: Path) -> None:
    with whole(path) as scratch, scratch.open("wb") as stream:
        torch.save({"musicbench": card.model_dump(mode="json"), "state_dict": weights}, stream)


def of_fold(path: Path, fold: int) -> Path:
    """The first fold's file is `model.ckpt`, the second's `model.fold2.ckpt`, and so on."""
    return path.with_suffix(f".fold{fold + 1}{path.suffix}") if fold else path


def checkpoint_file(place: PathLike) -> Path:
    """The checkpoint that a user means: a file, or the one in a result's folder."""
    path = Path(place).expanduser()
    return path / CHECKPOINT_FILE if path.is_dir() else path


def load_checkpoint(path: Path, task_name: str | None = None) -> tuple[Card, Task]:
    """The card, and the task in evaluation mode: by default the one that it trained on."""
    is_keras = path.suffix.lower() == ".h5"
    with reading(path, "tempocnn weights" if is_keras else "a musicbench checkpoint"):
        card, weights = (_tempocnn_card(path), {}) if is_keras else _read(path)
        if task_name and task_name not in card.tasks:
            raise BadFile(path, f"cannot do {task_name}: it is for {' and '.join(card.tasks)}.")
        task = card.model_copy(update={"task": task_name or card.task}).build()
        if is_keras:
            resolve_name(f"{TEMPOCNN}:load")(path, task.model)
        else:
            task.load_state_dict(weights)
    for name, before in card.heard.pretrained.items() if borrowed_by(task) else ():
        if weights_hash(task.model) != before:
            raise BadFile(path, f"was made with other weights than {name} has now.")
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


def _tempocnn_card(path: Path) -> Card:
    heard = Heard(datasets=resolve_name(f"{TEMPOCNN}:trained_on")(path), itemised=False)
    return Card(task="tempo", primary="accuracy1", model="tempo-cnn", heard=heard)
