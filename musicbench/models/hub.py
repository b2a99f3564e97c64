"""Pretrained weights from the Hugging Face hub, or from a folder."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers.utils import logging

from musicbench.errors import InputError, some


def from_hub(kind: Any, name: str, optional: Collection[str] = (), **options: Any) -> Any:
    """A model in float32. transformers fills missing weights at random, so those are refused."""
    with loading(name) as place:
        model, report = kind.from_pretrained(
            place, dtype=torch.float32, output_loading_info=True, **options
        )
    missing = sorted(report["missing_keys"])
    if needed := [key for key in missing if not any(part in key for part in optional)]:
        raise InputError(f"{name} is not a {type(model).__name__}: it lacks {some(needed, 2)}.")
    for key in missing:  # not all are initialised, and some hold whatever the memory did
        torch.nn.init.uniform_(model.get_parameter(key), generator=torch.Generator().manual_seed(0))
    return model


@contextmanager
def loading(name: str) -> Iterator[str]:
    """Yields what to give `from_pretrained`. It loads quietly, and fails with one message."""
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield str(Path(name).expanduser()) if name.startswith("~") else name
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0]
        if "trust_remote_code" in str(error):
            cause = "it comes with code of its own. If you trust that, give --trust-remote-code."
        raise InputError(
            f"Cannot load '{name}' from a folder or the Hugging Face hub: {cause}"
        ) from None
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
