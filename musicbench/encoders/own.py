"""Encoders that users write: to HEAR's interface, to X-ARES's, or as a plain callable."""

import inspect
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from musicbench.encoders.base import SAMPLE_SECONDS, Encoded, Encoder, centred_times, modules_in
from musicbench.errors import InputError, some
from musicbench.files import content_hash, walk
from musicbench.user_code import load_code, source_hash

SHAPES = "[batch, frames, features], a list of such layers, or [batch, features]"


class Plain(Encoder):
    """A callable from `[batch, samples]`, with a `sample_rate` or X-ARES's `sampling_rate`."""

    def __init__(self, name: str, network: Any) -> None:
        rate = _rate_of(network)
        if not (rate and callable(network)):
            raise InputError(f"{name} must be callable, and have a `sample_rate`.")
        self.name, self.network, self.sample_rate = name, _evaluating(network), int(rate)
        self.recipe = source_hash(network)

    def encode(self, audio: Tensor, framewise: bool) -> Encoded:
        output = self.network(audio[None].clone())
        layers = list(output) if isinstance(output, list | tuple) else [output]
        shapes = {tuple(each.shape) if isinstance(each, Tensor) else () for each in layers}
        shape = next(iter(shapes), ())
        if len(shapes) != 1 or len(shape) not in (2, 3) or shape[0] != 1 or not all(shape):
            found = some(str(list(each) or type(output).__name__) for each in shapes)
            raise InputError(f"{self.name} must return {SHAPES}. For one clip it gave {found}.")
        if len(shape) == 2:
            return Encoded(torch.cat(layers))
        hop = getattr(self.network, "hop_size_in_ms", 0) / 1000
        seconds = len(audio) / self.sample_rate
        if hop and abs(shape[1] * hop - seconds) > 0.1 * seconds + 3 * hop:
            raise InputError(
                f"{self.name} gave {shape[1]} frames of {1000 * hop:g} ms for {seconds:.1f} s. "
                f"It must return {SHAPES}, without padding."
            )
        return Encoded.of([each[0] for each in layers], centred_times(shape[1], seconds, hop))


class Hear(Encoder):
    """The model pools its own scene embedding, and says when its frames are."""

    def __init__(self, name: str, module: Any, weights: str | None) -> None:
        self.name, self.module = name, module
        self.network = _evaluating(module.load_model(weights) if weights else module.load_model())
        self.sample_rate, self.recipe = self.network.sample_rate, source_hash(module)

    def encode(self, audio: Tensor, framewise: bool) -> Encoded:
        pooled = self.module.get_scene_embeddings(audio[None].clone(), self.network)
        if not framewise:
            return Encoded(pooled)
        frames, times = self.module.get_timestamp_embeddings(audio[None].clone(), self.network)
        return Encoded(pooled, [frames[0]], times[0].double().cpu().numpy() / 1000)


def open_code(name: str, weights: str | None) -> Encoder:
    found = load_code(name)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)  # whatever it leaves at random is the same each time
        if hasattr(found, "get_scene_embeddings"):
            return _tried(Hear(name, found, weights), weights)
        if isinstance(found, ModuleType):
            found = _only_encoder(name, found)
        if inspect.isclass(found) or not _rate_of(found):
            arguments = [weights] if weights else []
            try:
                inspect.signature(found).bind(*arguments)
            except TypeError:
                given = "the path of its weights" if weights else "no arguments"
                raise InputError(
                    f"{name} needs a `sample_rate`, or to be built with {given}."
                ) from None
            found = found(*arguments)
        return open_callable(name, found, weights)


def open_callable(name: str, network: Any, weights: str | None = None) -> Encoder:
    return _tried(Plain(name, network), weights)


def _only_encoder(name: str, module: ModuleType) -> Any:
    classes = {
        label: each
        for label, each in vars(module).items()
        if label.endswith("Encoder") and getattr(each, "__module__", None) == module.__name__
    }
    if len(classes) != 1:
        raise InputError(
            f"{name} is no HEAR module, and defines {len(classes)} classes that end in Encoder. "
            f"Name yours, as in {name}:{next(iter(classes), 'MyEncoder')}."
        )
    return next(iter(classes.values()))


def _rate_of(network: Any) -> int | None:
    return getattr(network, "sample_rate", None) or getattr(network, "sampling_rate", None)


def _tried(encoder: Encoder, weights: str | None) -> Encoder:
    """Refuse what would give wrong embeddings without a word."""
    encoder.recipe = [encoder.recipe, weights and [content_hash(f) for f in _files_of(weights)]]
    first, again, longer = encoder.sample, encoder.on_noise(SAMPLE_SECONDS), encoder.on_noise(3)
    if first.pooled.shape != longer.pooled.shape:
        raise InputError(f"{encoder.name}'s last axis grows with the audio. Return {SHAPES}.")
    if (first.pooled - again.pooled).norm() > 1e-4 * first.pooled.norm():
        raise InputError(f"{encoder.name} gave two answers to one input. Is dropout or a crop on?")
    return encoder


def _files_of(weights: str) -> list[Path]:
    path = Path(weights).expanduser()
    return [path] if path.is_file() else walk(path)


def _evaluating(network: Any) -> Any:
    for module in modules_in(network):
        module.eval()
    return network
