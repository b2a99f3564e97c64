"""Frozen networks that a model uses but does not own."""

import hashlib
from typing import Any

import torch
from torch import nn


class Borrowed(nn.Module):
    """It stays out of the optimiser and of checkpoints, which keep only its name and its hash."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.held = [network.eval()]  # a list hides it from torch

    def on(self, device: torch.device) -> Any:
        return self.held[0].to(device)


def borrowed_by(model: nn.Module) -> list[nn.Module]:
    return [each.held[0] for each in model.modules() if isinstance(each, Borrowed)]


def weights_hash(model: nn.Module) -> str:
    running = hashlib.sha256()
    for tensor in (t for each in (model, *borrowed_by(model)) for t in each.state_dict().values()):
        if isinstance(tensor, torch.Tensor):
            running.update(tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return running.hexdigest()[:32]
