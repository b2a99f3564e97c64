"""From what a user gives as `--encoder` to the encoder."""

import inspect
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

from musicbench.encoders.base import Encoder, modules_in
from musicbench.encoders.own import open_callable, open_code
from musicbench.errors import InputError

LIVE = "live:"
_live: dict[str, Any] = {}


def is_code(name: str) -> bool:
    """Anything else is a Hugging Face id, which has a slash, or such a model's folder."""
    if Path(name).expanduser().joinpath("config.json").is_file():
        return False
    return name.endswith(".py") or ":" in name or "/" not in name


def live_name(encoder: Any) -> str:
    return LIVE + getattr(encoder, "__name__", type(encoder).__name__)


def introduce(encoder: Any) -> str:
    """A name for an object in this process. A copy is kept, so the user's own is left as it is."""
    name = live_name(encoder)
    if inspect.isfunction(encoder) and any(each.training for each in modules_in(encoder)):
        raise InputError("A function cannot be copied. Call .eval() on its modules, or give one.")
    forget()
    _live[name] = deepcopy(encoder)
    return name


def forget() -> None:
    """Free whatever is open, so that the next command sees files and weights as they then are."""
    _live.clear()
    open_encoder.cache_clear()


@lru_cache(maxsize=1)  # every task and fold of a command asks
def open_encoder(name: str, weights: str | None = None, remote_code: bool = False) -> Encoder:
    if name.startswith(LIVE):
        if name not in _live:
            raise InputError(f"The encoder {name} was an object in a process that has ended.")
        return open_callable(name, _live[name])
    if is_code(name):
        return open_code(name, weights)
    if weights:
        raise InputError(f"`weights` is for your own code. {name} brings its own.")
    from musicbench.encoders.hugging_face import open_transformer  # takes seconds

    return open_transformer(name, remote_code)
