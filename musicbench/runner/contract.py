"""Holding a user's model to the shape that `musicbench.models` describes, before it trains."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from musicbench.errors import InputError
from musicbench.tasks.windowing import FrameTask


def checked(name: str, kind: Any, outputs: int, options: Mapping[str, Any], task: type) -> Any:
    """The model, built and tried on two windows."""
    try:
        inspect.signature(kind).bind(outputs, **options)
    except TypeError as error:
        wish = "must be built from the number of outputs, and settings that have defaults"
        raise InputError(f"{name} {wish} ({error}).") from None
    model, framewise = kind(outputs, **options), issubclass(task, FrameTask)
    needed = ["sample_rate", "window", *["hop"] * framewise]
    has_numbers = all(isinstance(getattr(model, each, None), int) for each in needed)
    if not (isinstance(model, nn.Module) and has_numbers):
        raise InputError(f"{name} must be an nn.Module with whole numbers {', '.join(needed)}.")
    if not outputs or hasattr(model, "windows"):  # it sets its own width, or takes no audio
        return model
    given: Any = model
    wanted = [2, *([given.window // given.hop + 1] if framewise else []), outputs]
    with torch.no_grad():
        answer = model.eval()(torch.zeros(2, given.window))
    model.train()
    found = list(answer.shape) if isinstance(answer, Tensor) else type(answer).__name__
    if found not in (wanted, "dict"):
        axes = "batch, window // hop + 1, outputs" if framewise else "batch, outputs"
        raise InputError(f"{name} gave {found} for two windows, not [{axes}], which is {wanted}.")
    return model
