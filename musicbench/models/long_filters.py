"""Convolutions with filters as long as their input, computed exactly by FFT."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

CACHE_NUMBERS = 1_400_000  # about as many as stay close to a CPU
PAIRS_AT_ONCE = 32  # on a CPU: more would leave its cache, fewer would reread the filters too often


class LongFilters(nn.Module):
    """`ELU(mix(ELU(cat(filters))))` on rows `[rows, channels, frames]`, with "same" padding.

    All filters share one transform of the input, and one product over channels for each frequency.
    """

    def __init__(
        self, channels: int, lengths: Sequence[int], filters: int, outputs: int, frames: int
    ) -> None:
        super().__init__()
        self.banks: Any = nn.ModuleList(nn.Conv1d(channels, filters, each) for each in lengths)
        self.mix: Any = nn.Conv1d(filters * len(lengths), outputs, 1)
        self.size = frames + max(lengths) // 2  # just enough that nothing wraps around
        self._kept: tuple[Any, Tensor] | None = None

    def forward(self, rows: Tensor) -> Tensor:
        with torch.autocast(rows.device.type, enabled=False):
            # Real filters keep real and imaginary parts apart, so two rows can share a transform.
            even = nn.functional.pad(rows.to(self.mix.weight.dtype), (0, 0, 0, 0, 0, len(rows) % 2))
            pairs, spectra = torch.complex(*even.chunk(2)), self._spectra()
            bias = torch.cat([bank.bias for bank in self.banks])
            parts = pairs.split(PAIRS_AT_ONCE) if rows.is_cpu else [pairs]
            mixed = [self._filter(part, spectra, torch.complex(bias, bias)) for part in parts]
            return elu_(
                torch.cat([each[..., part] for part in (0, 1) for each in mixed])[: len(rows)]
            )

    def _filter(self, pairs: Tensor, spectra: Tensor, bias: Tensor) -> Tensor:
        """From complex `[pairs, channels, frames]` to `[pairs, outputs, frames, 2]`."""
        product = _to_front(torch.fft.fft(pairs, self.size, norm="forward")) @ spectra
        product[0] += bias  # the constant term
        filtered = torch.fft.ifft(product.movedim(0, -1), norm="forward")[..., : pairs.shape[2]]
        weight = self.mix.weight[:, :, 0].expand(len(pairs), -1, -1)
        active = elu_(torch.view_as_real(filtered).flatten(2))
        return torch.baddbmm(self.mix.bias[:, None], weight, active).unflatten(2, (-1, 2))

    def _spectra(self) -> Tensor:
        """`[frequencies, channels, filters]`. Inference keeps them until a weight changes."""
        if torch.is_grad_enabled() or self.mix.weight.is_inference():
            self._kept = None
            return self._transform_filters()
        state = [(bank.weight.data_ptr(), bank.weight._version) for bank in self.banks]
        if self._kept is None or self._kept[0] != state:
            self._kept = state, self._transform_filters()
        return self._kept[1]

    def _transform_filters(self) -> Tensor:
        wrapped = []
        for bank in self.banks:
            # A network's "convolution" is a correlation, and its even filters lean to the right.
            taps, length = bank.weight.transpose(0, 1).flip(2), bank.weight.shape[2]
            wrapped.append(nn.functional.pad(taps, (0, self.size - length)).roll(-(length // 2), 2))
        return _to_front(torch.fft.fft(torch.cat(wrapped, dim=1)))


def _to_front(spectra: Tensor) -> Tensor:
    """Frequencies first. As a matrix, since torch transposes those in cache-sized blocks."""
    return spectra.flatten(0, 1).T.contiguous().unflatten(1, spectra.shape[:2])


def elu_(values: Tensor) -> Tensor:
    """ELU, which may overwrite `values`."""
    if not values.is_cpu:
        return nn.functional.elu(values)
    if values.requires_grad:
        return _Elu.apply(values)
    for part in values.split(max(1, CACHE_NUMBERS // values[0].numel())):
        _elu(part, out=part)
    return values


def _elu(values: Tensor, out: Tensor | None = None) -> Tensor:
    """On a CPU, `exp2` is four times as fast as the `expm1` inside torch's own."""
    curve = (values * math.log2(math.e)).exp2_().sub_(1)
    # Since x <= exp(x) - 1, the middle one of the three is x above 0, and the curve below.
    return torch.clamp(values.new_zeros(()), values, curve, out=curve if out is None else out)


class _Elu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        ctx.save_for_backward(result := _elu(values))
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return torch.ops.aten.elu_backward(gradient, 1, 1, 1, True, *ctx.saved_tensors)
