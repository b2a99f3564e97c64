"""The plain baseline of piano transcription: an LSTM that reads 156 frames of 64 ms in order."""

from pydantic import PositiveInt
from torch import Tensor, nn

from musicbench.models.frontends import LogMel


class RollLstm(nn.Module):
    sample_rate = 16_000
    hop = 1024
    window = 156 * hop - 1  # one more sample would start a 157th frame
    recipe = {"batch_size": 16, "lr": 1e-3, "weight_decay": 0.0}

    def __init__(self, outputs: int, width: PositiveInt = 256) -> None:
        super().__init__()
        self.mel = LogMel(self.hop)
        self.norm = nn.BatchNorm1d(LogMel.bands)
        self.lstm = nn.LSTM(LogMel.bands, width, num_layers=2, batch_first=True)
        self.head = nn.Linear(width, outputs)
        nn.init.constant_(self.head.bias, -4)  # most keys are silent

    def forward(self, audio: Tensor) -> Tensor:
        return self.head(self.lstm(self.norm(self.mel(audio).mT).mT)[0])
