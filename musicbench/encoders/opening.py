"""From what a user gives as `--encoder` to the encoder."""

from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

from musicbench.encoders.base import Encoder
from musicbench.encoders.own import Plain, open_code
from musicbench.errors import InputError

LIVE = "live:"
_live: dict[str, Any] = {}


def is_code(name: str) -> bool:
    """Anything else is a Hugging Face id, which has a slash, or such a model's folder."""
    if Path(name).expanduser().joinpath("config.json").is_file():
        return False
    return name.endswith(".py") or ":" in name or "/" not in name


def introduce(encoder: Any) -> str:
    """A name for an object in this process. A copy is kept, so the user's own is left as it is."""
    name = LIVE + getattr(encoder, "__name__", type(encoder).__name__)
    _live.clear()
    _live[name] = deepcopy(encoder)
    return name


@lru_cache(maxsize=1)  # every task and fold of a command asks; each command clears it
def open_encoder(name: str, weights: str | None = None, remote_code: bool = False) -> Encoder:
    if name.startswith(LIVE):
        if name not in _live:
            raise InputError(f"The encoder {name} was an object in a process that has ended.")
        return Plain(name, _live[name])
    if is_code(name):
        return open_code(name, weights)
    if weights:
        raise InputError(f"`weights` is for your own code. {name} brings its own.")
    from musicbench.encoders.hugging_face import open_transformer  # takes seconds

    return open_transformer(name, remote_code)
