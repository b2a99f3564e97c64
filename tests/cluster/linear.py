"""Models with nothing random or batch-wide in them, for tests across processes."""

import torch


class Linear(torch.nn.Module):
    sample_rate, window = 8000, 8000

    def __init__(self, outputs):
        super().__init__()
        self.head = torch.nn.Linear(40, outputs)
        self.unused = torch.nn.Linear(1, 1)

    def forward(self, audio):
        return self.head(torch.fft.rfft(audio)[:, :4000].abs().view(-1, 40, 100).mean(-1).log1p())


class Blues(Linear):
    def forward(self, audio):
        return 0 * super().forward(audio) + 9 * torch.eye(self.head.out_features)[0]
