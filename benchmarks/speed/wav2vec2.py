"""A training step of the reduced Wav2Vec2 on mixed lengths: python benchmarks/speed/wav2vec2.py

The peer is the paper's recipe: the same network of stock transformers, on a batch padded to its
longest clip. LayerDrop is off on both sides, since which layers it skips is luck.
"""

import sys

import torch
from timing import seconds
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import Wav2Vec2FeatureExtractor

from musicbench.models.wav2vec2 import ReducedWav2Vec2

RATE = 16_000


def main(batch_size: int) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = ReducedWav2Vec2(11).to(device).train()
    model.backbone.config.layerdrop = 0
    optimizer = torch.optim.AdamW(model.parameters())
    # Evenly spread, as the lengths in an average batch of uniform draws are.
    lengths = (RATE * torch.linspace(5, 20, batch_size + 2)[1:-1]).long()
    audio = torch.randn(batch_size, model.window)
    targets = torch.zeros(batch_size, 11, device=device)

    def padded() -> torch.Tensor:
        clips = [clip[:length].numpy() for clip, length in zip(audio, lengths, strict=True)]
        batch = Wav2Vec2FeatureExtractor(return_attention_mask=True)(
            clips, sampling_rate=RATE, padding="longest", return_tensors="pt"
        ).to(device)
        frames = model.projector(model.backbone(**batch).last_hidden_state)
        valid = model.backbone._get_feature_vector_attention_mask(
            frames.shape[1], batch.attention_mask
        )
        return model.head((frames * valid[..., None]).sum(dim=1) / valid.sum(dim=1, keepdim=True))

    def step(logits: torch.Tensor) -> float:
        loss = binary_cross_entropy_with_logits(logits, targets)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    step(model(audio[:1, :RATE].to(device)).expand(batch_size, -1))  # warms up
    ours = seconds(lambda: step(model(audio.to(device), lengths.to(device))), repeats=1)
    theirs = seconds(lambda: step(padded()), repeats=1)
    heard = lengths.sum() / RATE
    print(f"Seconds of audio a second: {heard / ours:.2f}, padded {heard / theirs:.2f}")
    print(f"{theirs / ours:.2f}x, with {batch_size} clips on {device}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 16)
