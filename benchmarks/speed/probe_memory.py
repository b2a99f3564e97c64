"""A probe's peak memory on many clips of 30 s: python benchmarks/speed/probe_memory.py 10000

The clips are noise, stored at 1 kHz to spare the disk. The encoder is tiny but for its output: it
gives 13 layers of 768 features, as Wav2Vec2 does.
"""

import os
import resource
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from timing import command, seconds

ENCODER = """
import torch

class TinyEncoder(torch.nn.Module):
    sample_rate = 1000

    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(1000, 768)

    def forward(self, audio):
        frames = self.linear(audio.unfold(1, 1000, 1000))
        return [frames.roll(layer, 2) for layer in range(13)]
"""

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ |= {"MUSICBENCH_CACHE": f"{scratch}/cache", "WANDB_MODE": "disabled"}
        Path("clips").mkdir()
        random, clips = np.random.default_rng(0), range(int(sys.argv[1]))
        for clip in clips:
            soundfile.write(f"clips/c{clip}.wav", random.normal(0, 0.1, 30_000), 1000)
        Path("labels.csv").write_text("file,label\n" + "".join(f"c{n},g{n % 10}\n" for n in clips))
        Path("many.toml").write_text('task = "genre"\naudio = "clips"\nannotations = "labels.csv"')
        Path("tiny.py").write_text(ENCODER)
        time = seconds(command("run", "many.toml", "--encoder", "tiny.py"), repeats=1)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        print(f"{len(clips)} clips: {time:.0f} s, {peak:.2f} GB")
