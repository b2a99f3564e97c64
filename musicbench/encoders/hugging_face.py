"""The audio encoders of transformers, each fed by its own feature extractor."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from transformers import AutoConfig, AutoFeatureExtractor, AutoModel

from musicbench.encoders.base import Encoded, Encoder
from musicbench.errors import InputError
from musicbench.models.hub import from_hub, loading
from musicbench.user_code import source_hash

TAIL_SECONDS = 0.05  # a remainder shorter than this is not worth a whole window


class Transformer(Encoder):
    def __init__(self, name: str, model: Any, extractor: Any) -> None:
        self.name, self.network, self.extractor = name, model.eval(), extractor
        self.sample_rate, self.config = extractor.sampling_rate, model.config
        shape = {k: v for k, v in self.config.to_dict().items() if k != "_name_or_path"}
        is_remote = not type(model).__module__.startswith("transformers.")
        self.threadsafe = not is_remote
        code = source_hash(type(model)) if is_remote else transformers.__version__
        self.recipe = [str(shape), extractor.to_json_string(), code]

    def inputs(self, audio: Tensor) -> dict[str, Tensor]:
        given = self.extractor(
            audio.cpu().numpy(), sampling_rate=self.sample_rate, return_tensors="pt"
        )
        return dict(given.to(audio.device).to(torch.float32))

    def layers(self, audio: Tensor) -> list[Tensor]:
        outputs = self.network(**self.inputs(audio), output_hidden_states=True)
        return [layer[0] for layer in outputs.hidden_states]


class Waveform(Transformer):
    """Wav2Vec2, HuBERT, WavLM, MERT: frames are where their convolutions' fields are centred."""

    def encode(self, audio: Tensor, framewise: bool) -> Encoded:
        layers, hop, field = self.layers(audio), 1, 1
        for kernel, stride in zip(self.config.conv_kernel, self.config.conv_stride, strict=True):
            field, hop = field + (kernel - 1) * hop, hop * stride
        return Encoded.of(layers, (field / 2 + hop * np.arange(len(layers[0]))) / self.sample_rate)


class Windowed(Transformer):
    """It takes windows of one length, and its extractor would crop whatever is longer."""

    window: int

    def pieces(self, samples: int) -> Sequence[tuple[int, int]]:
        starts = range(0, max(1, samples - round(TAIL_SECONDS * self.sample_rate)), self.window)
        return [(start, min(samples, start + self.window)) for start in starts]


class Whisper(Windowed):
    def __init__(self, name: str, model: Any, extractor: Any) -> None:
        super().__init__(name, model.get_encoder(), extractor)
        self.window = extractor.n_samples

    def encode(self, audio: Tensor, framewise: bool) -> Encoded:
        hop = 2 * self.extractor.hop_length
        heard = math.ceil(len(audio) / hop)  # the rest is padding
        layers = [layer[:heard] for layer in self.layers(audio)]
        return Encoded.of(layers, hop * np.arange(heard) / self.sample_rate)


class SpectrogramTransformer(Windowed):
    """A frame is the mean of one column of patches."""

    frame, step = 400, 160  # samples, of its Kaldi filter bank

    def __init__(self, name: str, model: Any, extractor: Any) -> None:
        super().__init__(name, model, extractor)
        self.window = self.config.max_length * self.step

    def encode(self, audio: Tensor, framewise: bool) -> Encoded:
        size, stride = self.config.patch_size, self.config.time_stride
        columns = (self.config.max_length - size) // stride + 1
        centres = (stride * np.arange(columns) + (size - 1) / 2) * self.step + self.frame / 2
        heard = max(1, int((centres < len(audio)).sum()))
        # Two tokens come first. The patches then run through time, one band after another.
        layers = [
            each[2:].unflatten(0, (-1, columns)).mean(0)[:heard] for each in self.layers(audio)
        ]
        return Encoded.of(layers, centres[:heard] / self.sample_rate)


class Clap(Windowed):
    """One projected embedding a window, and no frames."""

    def __init__(self, name: str, model: Any, extractor: Any) -> None:
        super().__init__(name, model, extractor)
        self.window = extractor.nb_max_samples

    def encode(self, audio: Tensor, framewise: bool) -> Encoded:
        return Encoded(self.network.get_audio_features(**self.inputs(audio)).pooler_output)


KINDS: dict[str, Any] = {
    "whisper": Whisper,
    "audio-spectrogram-transformer": SpectrogramTransformer,
    "clap": Clap,
}


def open_transformer(name: str, remote_code: bool) -> Encoder:
    with loading(name) as place:
        config = AutoConfig.from_pretrained(place, trust_remote_code=remote_code)
        kind = KINDS.get(config.model_type, Waveform if hasattr(config, "conv_stride") else None)
        if kind is None:
            raise InputError(
                f"{name} is a {config.model_type} model. Wav2Vec2 and its kin, Whisper, AST and "
                "CLAP load by name; wrap any other in a few lines of your own."
            )
        extractor = AutoFeatureExtractor.from_pretrained(place, trust_remote_code=remote_code)
    model = from_hub(AutoModel, name, ["masked_spec_embed"], trust_remote_code=remote_code)
    return kind(name, model, extractor)
