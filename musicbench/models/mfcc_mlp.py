"""Dense layers on the mean MFCCs of a window, after Mahanta et al. 2021. The sizes are ours."""

from itertools import pairwise
from typing import Annotated

from pydantic import Field
from torch import Tensor, nn
from torchaudio.functional import create_dct

from musicbench.models.frontends import LogSpectrogram, mel_filters
from musicbench.models.recipes import AS_PUBLISHED

BANDS, WIDTHS = 64, (512, 256, 128)


class MfccMlp(nn.Module):
    name = "mfcc-mlp"
    about = "Dense layers on a window's mean MFCCs, after Mahanta et al. 2021"
    tasks = ("instruments",)
    sample_rate = window = 16_000
    cpu_windows = 64
    recipe = AS_PUBLISHED | {"batch_size": 64, "lr": 3e-3}
    cosines: Tensor

    def __init__(
        self, outputs: int, coefficients: Annotated[int, Field(ge=1, le=BANDS)] = 20
    ) -> None:
        super().__init__()
        filters = mel_filters(1024, BANDS, self.sample_rate)
        self.spectrogram = LogSpectrogram(filters, hop=512, floor=1e-7)
        self.register_buffer("cosines", create_dct(coefficients, BANDS, "ortho"), persistent=False)
        layers = (
            nn.Sequential(nn.Linear(*pair), nn.ReLU(), nn.Dropout(0.2))
            for pair in pairwise((coefficients, *WIDTHS))
        )
        self.layers = nn.Sequential(
            nn.BatchNorm1d(coefficients), *layers, nn.Linear(WIDTHS[-1], outputs)
        )

    def forward(self, audio: Tensor) -> Tensor:
        return self.layers(self.spectrogram(audio).mean(dim=1) @ self.cosines)
