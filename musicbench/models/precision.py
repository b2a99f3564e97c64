"""Evaluation runs in plain float32."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


@contextmanager
def in_float32(device: torch.device) -> Iterator[None]:
    """No autocast and no TensorFloat-32, so that a checkpoint scores the same on every device."""
    cudnn: Any = torch.backends.cudnn
    backends = cudnn.conv, cudnn.rnn, torch.backends.cuda.matmul
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "ieee"
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision
