"""Time and peak memory of `predict` on ten minutes and on an hour of generated music:

python benchmarks/speed/long_audio.py CHECKPOINT ...
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

# The audio is made in a child: on Linux, a process's peak memory counts its parent's at the fork.
WRITE = """
import sys, soundfile, soxr
from musicbench.datamodules.synth.dataset import piece
from musicbench.datamodules.synth.render import render
pieces = [soxr.resample(render(piece(5 * n)), 16_000, 44_100) for n in range(10)]
with soundfile.SoundFile(sys.argv[1], "w", 44_100, 2) as file:
    for n in range(5 * int(sys.argv[2])):
        file.write(pieces[n % 10][:, None].repeat(2, axis=1))
"""
RATE = """
import sys
from musicbench.runner.checkpoint import checkpoint_file, load_checkpoint
card, task = load_checkpoint(checkpoint_file(sys.argv[1]))
print(card.model, task.sample_rate)
"""


def main(folder: Path, checkpoints: list[str]) -> None:
    songs = {minutes: folder / f"{minutes}.wav" for minutes in (10, 60)}
    for minutes, song in songs.items():
        subprocess.run([sys.executable, "-c", WRITE, song, str(minutes)], check=True)
    print("| model | minutes | seconds | peak (MB) | beyond the samples |\n|---|---|---|---|---|")
    for checkpoint in checkpoints:
        model, rate = subprocess.check_output([sys.executable, "-c", RATE, checkpoint]).split()
        for minutes, song in songs.items():
            line = [sys.executable, "-m", "musicbench", "predict", song, "--checkpoint", checkpoint]
            started = time.perf_counter()
            child = subprocess.Popen([*line, "--out", folder, "--force"], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            taken, peak = time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6
            beyond = peak - minutes * 60 * int(rate) * 4 / 1e6
            print(f"| {model.decode()} | {minutes} | {taken:.0f} | {peak:.0f} | {beyond:.0f} |")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
