"""`musicbench.save`: a checkpoint of a model that the user's own code has trained."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from torch import nn

from musicbench.datamodules.locate import data_folder, datasets_to_test
from musicbench.datamodules.own import named_benchmark
from musicbench.errors import InputError
from musicbench.files import PathLike
from musicbench.registry import MODELS, TASKS
from musicbench.runner.cards import card_for, check_names
from musicbench.runner.checkpoint import save_checkpoint
from musicbench.runner.fold import Fold
from musicbench.runner.heard import Heard


def save(
    model: nn.Module,
    path: PathLike,
    *,
    benchmark: str,
    data: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    step: int | None = None,
    trained_on_it: bool = False,
) -> Path:
    """Store a model of the documented shape so that `eval` and `predict` can load it.

    Args:
        benchmark: Gives the task, and the labels in the order of the model's outputs.
        settings: The model's constructor arguments, where they are not the defaults.
        step: Its place on the plot of a metric against training step.
        trained_on_it: It learned from that benchmark's training and validation items alone. They
            are then recorded, and never tested on. Otherwise its overlap is unknown.
    """
    code = f"{type(model).__module__}:{type(model).__qualname__}"
    names = (name for name, entry in MODELS.items() if entry.module == code and not entry.taught_by)
    name = next(names, code)
    protocol = named_benchmark(benchmark)
    if len(protocol.folds) > 1:
        raise InputError(f"{protocol.name} has folds, and so needs a model for each. Use `run`.")
    if TASKS[protocol.task].takes_any_label:
        raise InputError("A zero-shot model needs its label side too. Train it with `run`.")
    check_names(settings or {}, [(protocol, name)])
    datasets = datasets_to_test(protocol, data_folder(data))
    fold = Fold.fresh(0, protocol, datasets, card_for(protocol, datasets, name, settings or {}))
    try:
        fold.task.model.load_state_dict(model.state_dict())
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()
        raise InputError(
            f"{code} cannot be rebuilt with these settings and labels: {cause}"
        ) from None
    _require_same(model, fold.task.model, code)
    splits = (fold.data.subset("train"), fold.data.subset("validation")) if trained_on_it else ()
    heard = Heard.of(*splits) if splits else Heard(itemised=False)
    file = Path(path).expanduser()
    card = fold.card.model_copy(update={"heard": heard, "step": step})
    save_checkpoint(card, fold.task.state_dict(), file)
    return file


@torch.no_grad()
def _require_same(model: nn.Module, rebuilt: Any, code: str) -> None:
    """A setting that was left out need not change the shape of any weight."""
    noise = 0.1 * torch.randn(1, rebuilt.window, generator=torch.Generator().manual_seed(0))
    answers = (each.eval()(noise) for each in (deepcopy(model).cpu().float(), rebuilt))
    try:
        torch.testing.assert_close(*answers, atol=1e-4, rtol=1e-4)
    except (AssertionError, RuntimeError):
        raise InputError(
            f"{code} answers otherwise when rebuilt. Give all its `settings`."
        ) from None
