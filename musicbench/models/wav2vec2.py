"""Wav2Vec2 on the raw waveform, under the classifier of Dai 2024.

Its first layer normalises over time, so a padded clip is not the same clip, with a mask or without.
Clips of different lengths therefore pass one after another, which also spares the padding's work.
"""

from itertools import pairwise
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from transformers import Wav2Vec2Config, Wav2Vec2Model

from musicbench.models.hub import from_hub
from musicbench.models.recipes import AS_PUBLISHED, AT_LOGIT_ZERO

HEAD_WIDTHS = 256, 1024, 512, 256
SHORTEST = 4000  # samples: the time mask needs more than ten frames

Seconds = Annotated[float, Field(ge=0.25, le=60)]


class Wav2Vec2Classifier(nn.Module):
    sample_rate = 16_000
    whole_clips = True
    cpu_windows = 4
    recipe = AS_PUBLISHED | {"batch_size": 16, "lr": 5e-5, "choose_by": "loss"} | AT_LOGIT_ZERO

    def __init__(
        self, backbone: Any, outputs: int, seconds: float, activation: str, masking: bool
    ) -> None:
        super().__init__()
        self.backbone, self.window = backbone, round(seconds * self.sample_rate)
        backbone.config.apply_spec_augment = masking  # at least 0.4 s of each training clip
        self.projector = nn.Linear(backbone.config.hidden_size, HEAD_WIDTHS[0])
        bend = nn.GELU if activation == "gelu" else nn.Identity
        blocks = (
            nn.Sequential(nn.Linear(inputs, width), nn.LayerNorm(width), bend(), nn.Dropout(0.3))
            for inputs, width in pairwise(HEAD_WIDTHS)
        )
        self.head = nn.Sequential(*blocks, nn.Linear(HEAD_WIDTHS[-1], outputs))

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> Tensor:
        if lengths is None:
            lengths = torch.full((len(audio),), audio.shape[1])
        pooled = audio.new_empty(len(audio), self.projector.in_features)
        for length in lengths.unique().tolist():
            rows = lengths == length
            pooled[rows] = self._pooled(audio[rows, :length]).float()
        return self.head(self.projector(pooled))  # it is linear, so may follow the mean

    def _pooled(self, clips: Tensor) -> Tensor:
        clips = nn.functional.layer_norm(clips, clips.shape[1:], eps=1e-7)  # the feature extractor
        clips = nn.functional.pad(clips, (0, max(0, SHORTEST - clips.shape[1])))
        return self.backbone(clips).last_hidden_state.mean(dim=1)


class ReducedWav2Vec2(Wav2Vec2Classifier):
    """From random weights: 35,445,387 parameters with IRMAS's eleven outputs."""

    name = "wav2vec2-reduced"
    about = "Dai 2024: a small Wav2Vec2 on the raw waveform, from random weights"
    tasks = ("instruments",)

    def __init__(
        self,
        outputs: int,
        seconds: Seconds = 20.0,
        activation: Literal["none", "gelu"] = "none",
        masking: bool = True,
    ) -> None:
        config = Wav2Vec2Config(conv_dim=[256] * 7, num_hidden_layers=4, num_attention_heads=8)
        super().__init__(Wav2Vec2Model(config), outputs, seconds, activation, masking)


class PretrainedWav2Vec2(Wav2Vec2Classifier):
    """Fine-tuned, with its convolutions frozen. `layers` keeps only the first so many."""

    name = "wav2vec2"
    about = "Dai's classifier, fine-tuned from any Hugging Face Wav2Vec2"
    tasks = ("instruments",)

    def __init__(
        self,
        outputs: int,
        pretrained: str = "facebook/wav2vec2-base-960h",
        layers: PositiveInt | None = None,
        seconds: Seconds = 20.0,
        activation: Literal["none", "gelu"] = "none",
        masking: bool = True,
        blueprint: dict[str, Any] | None = None,
    ) -> None:
        if blueprint:
            backbone = Wav2Vec2Model(Wav2Vec2Config(**blueprint))
        else:
            backbone = from_hub(Wav2Vec2Model, pretrained, optional=["masked_spec_embed"]).train()
            backbone.encoder.layers = backbone.encoder.layers[:layers]
            backbone.config.num_hidden_layers = len(backbone.encoder.layers)
        backbone.freeze_feature_encoder()
        super().__init__(backbone, outputs, seconds, activation, masking)
        self.pretrained, self.blueprint = pretrained, backbone.config.to_diff_dict()
