"""Many small heads as one batched product, so that a whole grid of probes trains at once."""

from itertools import pairwise

import torch
from torch import Tensor, nn


class Heads(nn.Module):
    """From `[..., layers, features]` to `[layers, rates, ..., outputs]`.

    With `mixed`, one more row of heads takes a learned mean of all layers.
    """

    def __init__(
        self,
        layers: int,
        rates: int,
        size: int,
        hidden: int,
        outputs: int,
        dropout: float = 0,
        mixed: bool = False,
    ) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for inputs, width in pairwise(filter(None, (size, hidden, outputs))):
            # All start alike, so that they differ by layer and rate alone.
            start = nn.Linear(inputs, width).weight.detach().T * bool(hidden)
            self.weights.append(start.repeat(layers + mixed, rates, 1, 1))
            self.biases.append(torch.zeros(layers + mixed, rates, 1, width))
        self.mix = nn.Parameter(torch.zeros(1, rates, 1, layers)) if mixed else None
        self.dropout = dropout

    def forward(self, features: Tensor) -> Tensor:
        rows, layers = features.flatten(0, -3), features.shape[-2]
        values = torch.einsum("nlf,lrfo->lrno", rows, self.weights[0][:layers])
        if self.mix is not None:
            means = torch.einsum("nlf,rl->rnf", rows, self.mix[0, :, 0].softmax(dim=1))
            values = torch.cat([values, (means @ self.weights[0][layers])[None]])
        values = values + self.biases[0]
        if len(self.weights) > 1:
            values = nn.functional.dropout(values.relu(), self.dropout, self.training)
            values = values @ self.weights[1] + self.biases[1]
        return values.unflatten(2, features.shape[:-2])

    def one(self, row: int, rate: int) -> dict[str, Tensor]:
        """The state of a single head."""
        state = self.state_dict().items()
        return {name: value[row, rate][None, None] for name, value in state if name != "mix"}
