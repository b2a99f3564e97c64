"""mel-cnn, joined by a linear discriminant on texture statistics. They err on different clips."""

from collections.abc import Iterable
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from musicbench.models.frontends import looped
from musicbench.models.mel_cnn import MelCnn
from musicbench.models.texture import Texture


class TextureCnn(nn.Module):
    """Only the CNN learns by gradients, on a third of a window at a time."""

    name = "texture-cnn"
    about = "mel-cnn plus a linear discriminant on timbre, modulation, pulse and harmony"
    tasks = ("genre",)
    sample_rate, window, cpu_windows = Texture.sample_rate, Texture.window, Texture.cpu_windows
    whole_clips = True
    recipe = {"batch_size": 32, "lr": 3e-3, "weight_decay": 0.05}

    def __init__(
        self,
        outputs: int,
        width: PositiveInt = 16,
        shrinkage: Annotated[float, Field(gt=0, le=1)] = 0.4,
        texture_weight: NonNegativeFloat = 0.1,
    ) -> None:
        super().__init__()
        self.texture, self.cnn = Texture(outputs), MelCnn(outputs, width, seconds=10 / 3)
        self.window_starts, self.training_window = self.texture.window_starts, self.cnn.window
        self.shrinkage, self.texture_weight = shrinkage, texture_weight
        self.discriminant = nn.Linear(Texture.size, outputs).requires_grad_(False)

    def fit(self, examples: Iterable[tuple[Tensor, Tensor]]) -> None:
        """From each training recording's windows and class. All classes count alike."""
        rows = [(self.texture(windows).cpu(), target) for windows, target in examples]
        features = torch.cat([each for each, _ in rows]).double()
        classes = torch.cat([target.expand(len(each)) for each, target in rows])
        members = nn.functional.one_hot(classes, self.discriminant.out_features).double()
        mean, deviation = features.mean(dim=0), features.std(dim=0, correction=0).clamp(min=1e-6)
        features = (features - mean) / deviation
        centres = members.T @ features / members.sum(dim=0).clamp(min=1)[:, None]
        within = (features - centres[classes]).T.cov(correction=0)
        shrunk = within.lerp(torch.eye(Texture.size, dtype=within.dtype), self.shrinkage)
        weights = torch.linalg.solve(shrunk, centres.T).T
        self.discriminant.weight.copy_(weights / deviation)
        self.discriminant.bias.copy_(-(weights * (centres / 2 + mean / deviation)).sum(dim=1))

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> Tensor:
        if self.training:
            return self.cnn(looped(audio, lengths, self.training_window))
        audio = looped(audio, lengths, self.window)
        thirds = audio.unfold(1, self.cnn.window, self.cnn.window)
        by_cnn = self.cnn(thirds.flatten(0, 1)).unflatten(0, thirds.shape[:2]).mean(dim=1)
        return by_cnn + self.texture_weight * self.discriminant(self.texture(audio))
