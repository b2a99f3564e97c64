"""The settings that `--set` changes: the training loop's, a task's and a model's."""

import inspect
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, create_model

from musicbench.errors import InputError

PLAIN = int, float, str, tuple, list, type(None)
QUICK_EPOCHS, QUICK_EPOCH_STEPS = 5, 150
QUICK_HOURS = {"train_hours": 5.0, "validation_hours": 2.0}


Precision = Literal["32-true", "bf16-mixed", "16-mixed"]


def _spelt_out(precision: Any) -> Any:
    """Lightning's short names."""
    short = {"32": "32-true", "bf16": "bf16-mixed", "16": "16-mixed"}
    return precision and short.get(str(precision).lower(), str(precision).lower())


class Training(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    epochs: int = Field(default=20, ge=1)
    epoch_steps: int = Field(default=100, ge=1)
    """An epoch is this many batches of random windows, and then a validation."""
    batch_size: int = Field(default=32, ge=1)
    lr: float = Field(default=3e-3, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    clip_norm: float | None = Field(default=None, gt=0)
    choose_by: Literal["primary", "loss"] = "primary"
    """Which validation figure picks the epoch to test."""
    patience: int | None = Field(default=None, ge=1)
    """Stop after this many epochs without a better one."""
    precision: Annotated[Precision | None, BeforeValidator(_spelt_out)] = None
    """Of the training. By default mixed on a GPU, and 32-true on a CPU."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    train_hours: float | None = Field(default=None, gt=0)
    validation_hours: float | None = Field(default=None, gt=0)
    """Use only about this much of the split: a fixed choice of whole items."""
    save_every: int | None = Field(default=None, ge=1)
    """Also keep a checkpoint after every so many epochs."""
    workers: int | None = Field(default=None, ge=0)
    """Loader processes. They never change a result."""


def shortened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """For `--quick`: a quarter of the epochs, and bounded work on any dataset."""
    usual = {**Training().model_dump(), **settings}
    epochs = min(QUICK_EPOCHS, math.ceil(usual["epochs"] / 4))
    steps = min(QUICK_EPOCH_STEPS, usual["epoch_steps"])
    return {**settings, "epochs": epochs, "epoch_steps": steps, **QUICK_HOURS}


def setting_names(owners: Sequence[type]) -> list[str]:
    return [name for schema in _schemas(owners) for name in schema.model_fields]


def apply_settings(given: Mapping[str, Any], owners: Sequence[type]) -> list[dict[str, Any]]:
    """All settings of the training and of each of the `owners`. Others' are passed over."""
    try:
        return [
            schema(**{key: given[key] for key in schema.model_fields if key in given}).model_dump(
                mode="json"
            )
            for schema in _schemas(owners)
        ]
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"Bad setting {first['loc'][0]}={first['input']}: {first['msg']}."
        ) from None


def _schemas(owners: Sequence[type]) -> list[type[BaseModel]]:
    return [Training, *map(_schema_of, owners)]


def _schema_of(owner: Any) -> type[BaseModel]:
    """Settings are a constructor's arguments with plain defaults, but for those that we fill."""
    hints = get_type_hints(owner.__init__, include_extras=True)
    arguments = list(inspect.signature(owner).parameters.items())[1:]
    fields: dict[str, Any] = {
        name: (hints.get(name, Any if each.default is None else type(each.default)), each.default)
        for name, each in arguments
        if isinstance(each.default, PLAIN) and name not in ("framewise", "blueprint")
    }
    config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)
    return create_model("Settings", __config__=config, **fields)
