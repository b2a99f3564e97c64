"""The audio side of Choi, Lee, Park and Nam 2019, and plain statistics of the same spectrogram."""

import torch
from torch import Tensor, nn

from musicbench.models.frontends import MelMagnitude, looped

FRAMES, CHANNELS = 130, 128
MEAN, DEVIATION = 0.2262, 0.2579


def _compressed(mel: Tensor) -> Tensor:
    return ((1 + 10 * mel).log10() - MEAN) / DEVIATION


class ChoiBranch(nn.Module):
    """From a patch of 3 s to its embedding. For 100 values it has 242,788 parameters."""

    name = "choi-siamese"
    about = "Choi et al. 2019: audio and label vectors embedded in one space"
    tasks = ("zero-shot",)
    sample_rate, window = MelMagnitude.sample_rate, (FRAMES - 1) * MelMagnitude.hop
    whole_clips = True
    cpu_windows = 32
    recipe = {"batch_size": 64, "lr": 1e-3, "weight_decay": 2e-5, "optimiser": "sgd"}
    recipe |= {"choose_by": "loss", "patience": 20}

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.mel = MelMagnitude()
        blocks = (
            nn.Sequential(
                nn.ZeroPad1d(((size - 1) // 2, size // 2)),
                nn.Conv1d(CHANNELS, CHANNELS, size),
                nn.ReLU(inplace=True),
                nn.MaxPool1d(size),
            )
            for size in (4, 4, 4, 2)
        )
        self.layers = nn.Sequential(*blocks, nn.Conv1d(CHANNELS, outputs, 1))
        for name, weight in self.named_parameters():
            (nn.init.zeros_ if name.endswith("bias") else nn.init.kaiming_uniform_)(weight)

    def window_starts(self, samples: int) -> range:
        """Side by side, without the remainder."""
        return range(0, max(0, samples - self.window) + 1, FRAMES * MelMagnitude.hop)

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> Tensor:
        return self.layers(_compressed(self.mel(looped(audio, lengths, self.window)))).mean(dim=2)


class ChoiClassifier(ChoiBranch):
    """The paper's baseline: the same branch under one output a label."""

    name = "choi-classifier"
    about = "The baseline of Choi et al. 2019, which knows only the seen labels"
    tasks = ("zero-shot",)
    taught_by = "musicbench.tasks.tagging:SeenTagging"
    hidden = 100
    recipe = {"batch_size": 64, "lr": 1e-3, "choose_by": "loss", "patience": 20}

    def __init__(self, outputs: int) -> None:
        super().__init__(self.hidden)
        self.head = nn.Linear(self.hidden, outputs)

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> Tensor:
        return self.head(super().forward(audio, lengths))


class MelStatistics(nn.Module):
    """Each band's mean, its deviation and that of its changes, over a clip of up to a minute."""

    name = "mel-ridge"
    about = "A control: a ridge regression from the means and deviations of mel bands"
    tasks = ("zero-shot",)
    taught_by = "musicbench.tasks.zero_shot_learners:Ridge"
    sample_rate, window = MelMagnitude.sample_rate, 60 * MelMagnitude.sample_rate
    whole_clips = True
    recipe = {"penalty": 100, "calibrate": False}

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.mel = MelMagnitude()

    def forward(self, audio: Tensor) -> Tensor:
        bands = _compressed(self.mel(looped(audio, None, max(audio.shape[1], self.sample_rate))))
        return torch.cat([bands.mean(dim=2), bands.std(dim=2), bands.diff().std(dim=2)], dim=1)
