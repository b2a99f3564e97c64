"""`model.ckpt`: weights, and a card with all that is needed to rebuild their task."""

import inspect
import zipfile
from collections.abc import Mapping
from pathlib import Path
from pickle import UnpicklingError
from pkgutil import resolve_name
from shlex import quote
from typing import Any

import torch
from pydantic import BaseModel

from musicbench.encoders.opening import is_code
from musicbench.encoders.probe import Probe
from musicbench.errors import BadFile, reading
from musicbench.files import PathLike, checksum, digest, whole
from musicbench.models.borrowed import borrowed_by, weights_hash
from musicbench.registry import TASKS, look_up, model_entry, names_code
from musicbench.runner.contract import checked
from musicbench.runner.heard import Heard
from musicbench.scoring.scorer import scorer_for
from musicbench.settings import Training
from musicbench.tasks.base import Task
from musicbench.tasks.windowing import FrameTask
from musicbench.user_code import is_ours, load_code, source_hash

FORMAT = 1
CHECKPOINT_FILE = "model.ckpt"
TEMPOCNN = "musicbench.models.tempocnn_weights"  # loaded on use: only it needs h5py


class Card(BaseModel, frozen=True):
    format: int = FORMAT
    task: str
    primary: str
    labels: list[str] = []
    model: str
    """A registered name, or the user's own `module:Class`, which loads only if they name it."""
    options: dict[str, Any] = {}
    task_options: dict[str, Any] = {}
    blueprint: dict[str, Any] | None = None
    """The shape of a model that began as a download, so that loading it needs none."""
    behaviour: list[float] = []
    """Of a frozen encoder, which must answer the same when the checkpoint is loaded."""
    training: Training = Training()
    quick: bool = False
    step: int | None = None
    heard: Heard = Heard()

    @property
    def tasks(self) -> list[str]:
        """The task that it trained on, and those that its model learns along with that."""
        taught = look_up("task", self.task, TASKS).teaches
        return [self.task, *(task for task in taught if task in model_entry(self.model).tasks)]

    @property
    def code(self) -> str | None:
        """The code from outside musicbench and its plug-ins that building it would run."""
        if names_code(self.model):
            return self.model
        encoder = str(self.options.get("encoder", ""))
        runs_code = encoder and (is_code(encoder) or self.options.get("remote_code"))
        return encoder if runs_code else None

    @property
    def settings(self) -> dict[str, Any]:
        """All that can change a result."""
        return self.training.model_dump(exclude={"workers"}) | self.task_options | self.options

    def build(self) -> Task:
        """The task with a fresh model, whose weights follow from the seed."""
        task, model = classes_of(self.task, self.model)
        torch.manual_seed(self.training.seed)
        shape: dict[str, Any] = {"blueprint": self.blueprint} if self.blueprint else {}
        if "framewise" in inspect.signature(model).parameters:
            shape["framewise"] = issubclass(task, FrameTask)
        outputs = task.outputs(self.labels)
        if names_code(self.model) or not is_ours(model):
            network = checked(self.model, model, outputs, self.options | shape, task)
        else:
            network = model(outputs, **self.options, **shape)
        scorer = scorer_for(self.task, self.labels)
        return task(network, scorer, self.training, self.primary, **self.task_options)

    def of(self, task: Task) -> "Card":
        """The card to store with the task that this one built."""
        name = getattr(task.model, "pretrained", None)
        heard = Heard(pretrained={name: _identity(task.model)} if name else {})
        blueprint = getattr(task.model, "blueprint", self.blueprint)
        facts = {"heard": heard, "blueprint": blueprint, "behaviour": _behaviour(task.model)}
        return self.model_copy(update=facts)

    def moved_to(self, code: str) -> "Card":
        """The same, with its outside code where the user says that it is now."""
        if names_code(self.model):
            return self.model_copy(update={"model": code})
        return self.model_copy(update={"options": self.options | {"encoder": code}})

    def code_hash(self) -> str:
        """Of the source beside the task, the model and the scorer: after an edit, a run is new."""
        classes = *classes_of(self.task, self.model), type(scorer_for(self.task))
        folders = (Path(inspect.getfile(each)).parent for each in classes if is_ours(each))
        ours = (checksum(file) for folder in folders for file in sorted(folder.glob("*.py")))
        theirs = (source_hash(each) for each in classes if not is_ours(each))
        return digest(*ours, *theirs)[:12]


def classes_of(task: str, model: str) -> tuple[Any, Any]:
    """The `Task` and the `nn.Module` of these names."""
    usual, entry = look_up("task", task, TASKS).module, model_entry(model)
    teacher = entry.taught_by.get(task) if isinstance(entry.taught_by, Mapping) else entry.taught_by
    load = load_code if names_code(model) else resolve_name
    return resolve_name(teacher or usual), load(entry.module)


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


def read_checkpoint(path: Path, code: str | None = None) -> tuple[Card, dict[str, Any]]:
    """The card and the weights. `code` is the user's word that the card's own may run."""
    with reading(path, _expected(path)):
        card, weights = (_tempocnn_card(path), {}) if _is_tempocnn(path) else _read(path)
    if names_code(card.model) and card.model.startswith("musicbench."):  # it could pass code along
        raise BadFile(path, f"names {card.model}, which is no registered model.")
    if not card.code:
        return card, weights
    if code is None:
        remedy = f"If you trust it, add: --code {quote(card.code)}"
        raise BadFile(path, f"is rebuilt by code from outside musicbench. {remedy}")
    if names_code(card.model) and str(code).rpartition(":")[2] != card.model.rpartition(":")[2]:
        raise BadFile(path, f"is of {card.model}, not of {code}.")
    return card.moved_to(str(code)), weights  # only what the user names is run


def load_checkpoint(
    path: Path, task_name: str | None = None, code: str | None = None
) -> tuple[Card, Task]:
    """The card, and the task in evaluation mode: by default the one that it trained on."""
    card, weights = read_checkpoint(path, code)
    with reading(path, _expected(path)):
        if task_name and task_name not in card.tasks:
            raise BadFile(path, f"cannot do {task_name}: it is for {' and '.join(card.tasks)}.")
        task = card.model_copy(update={"task": task_name or card.task}).build()
        if _is_tempocnn(path):
            resolve_name(f"{TEMPOCNN}:load")(path, task.model)
        else:
            task.load_state_dict(weights)
    if borrowed_by(task) or card.behaviour:
        _require_same_frozen_part(path, card, task.model)
    return card, task.eval()


def _require_same_frozen_part(path: Path, card: Card, model: Any) -> None:
    """The file does not hold it, so it comes from wherever its name leads today."""
    for name, identity in card.heard.pretrained.items():
        slack = 1e-3 * sum(card.behaviour[:1])
        pairs = zip(_behaviour(model), card.behaviour, strict=True)
        is_alike = all(abs(now - then) <= slack for now, then in pairs)
        if _identity(model) != identity or not is_alike:
            raise BadFile(path, f"was made with other weights or code than {name} has now.")


def _identity(model: Any) -> str:
    return model.encoder.identity if isinstance(model, Probe) else weights_hash(model)


def _behaviour(model: Any) -> list[float]:
    return model.encoder.behaviour if isinstance(model, Probe) else []


def _is_tempocnn(path: Path) -> bool:
    return path.suffix.lower() == ".h5"


def _expected(path: Path) -> str:
    return "tempocnn weights" if _is_tempocnn(path) else "a musicbench checkpoint"


def refuse_if_damaged(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:  # torch would load a flipped bit without a word
        if archive.testzip():
            raise BadFile(path, "is damaged: its contents fail their checksum.")


def _read(path: Path) -> tuple[Card, dict[str, torch.Tensor]]:
    """The file is loaded as weights only."""
    refuse_if_damaged(path)
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except UnpicklingError:
        raise BadFile(path, "holds code as well as weights, so it was not loaded.") from None
    if "musicbench" not in stored:
        raise BadFile(path, "was written by neither `musicbench run` nor `musicbench.save`.")
    if stored["musicbench"]["format"] > FORMAT:
        raise BadFile(path, "was written by a newer musicbench. Upgrade to open it.")
    return Card(**stored["musicbench"]), stored["state_dict"]


def _tempocnn_card(path: Path) -> Card:
    heard = Heard(datasets=resolve_name(f"{TEMPOCNN}:trained_on")(path), itemised=False)
    return Card(task="tempo", primary="accuracy1", model="tempo-cnn", heard=heard)
