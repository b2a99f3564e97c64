"""The settings that `--set` changes: the training loop's, and a model's keyword arguments."""

import inspect
import math
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from musicbench.errors import InputError, unknown
from musicbench.registry import MODELS

QUICK_EPOCHS, QUICK_EPOCH_STEPS = 5, 150
QUICK_HOURS = {"train_hours": 5.0, "validation_hours": 2.0}


class Training(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: int = Field(default=20, ge=1)
    epoch_steps: int = Field(default=100, ge=1)
    """An epoch is this many batches of random windows, and then a validation."""
    batch_size: int = Field(default=32, ge=1)
    lr: float = Field(default=3e-3, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    clip_norm: float | None = Field(default=None, gt=0)
    seed: int = Field(default=0, ge=0, lt=2**31)
    train_hours: float | None = Field(default=None, gt=0)
    validation_hours: float | None = Field(default=None, gt=0)
    """Use only about this much of the split: a fixed choice of whole items."""
    workers: int | None = Field(default=None, ge=0)
    """Loader processes. They never change a result."""

    def shortened(self) -> "Training":
        """For `--quick`: a quarter of the epochs, and bounded work on any dataset."""
        epochs = min(QUICK_EPOCHS, math.ceil(self.epochs / 4))
        steps = min(QUICK_EPOCH_STEPS, self.epoch_steps)
        return self.model_copy(update={"epochs": epochs, "epoch_steps": steps, **QUICK_HOURS})


def apply_settings(
    changes: Mapping[str, Any], training: Training, model_name: str
) -> tuple[Training, dict[str, Any]]:
    """The training settings and all of the model's, with `changes` checked and applied."""
    schema = _schema_of(resolve_name(MODELS[model_name].module))
    for name in changes:
        if name not in (valid := Training.model_fields | schema.model_fields):
            raise unknown(f"{model_name} setting", name, valid)
    for_model = {name: value for name, value in changes.items() if name in schema.model_fields}
    for_training = {name: value for name, value in changes.items() if name not in for_model}
    try:
        return Training(**training.model_dump() | for_training), schema(**for_model).model_dump()
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"Bad setting {first['loc'][0]}={first['input']}: {first['msg']}."
        ) from None


def _schema_of(model: Any) -> type[BaseModel]:
    """A model's settings are its constructor's arguments that have defaults."""
    hints = get_type_hints(model.__init__, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints.get(name, type(argument.default)), argument.default)
        for name, argument in inspect.signature(model).parameters.items()
        if argument.default is not argument.empty
    }
    return create_model("ModelSettings", __config__=ConfigDict(allow_inf_nan=False), **fields)
