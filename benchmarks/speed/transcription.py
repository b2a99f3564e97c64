"""Whole transcription commands beside their peers, on the same recordings:

    python benchmarks/speed/transcription.py CHECKPOINT AUDIO_FOLDER BASIC_PITCH_VENV TRANSKUN_VENV

`transkun` takes one file a command and runs at about real time, so it and its ratio are timed on
the shortest files alone, up to three minutes of them.
"""

import subprocess
import sys
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from timing import command, seconds

from musicbench.audio.decode import stated_seconds

TRANSKUN_SECONDS = 180


def main(scratch: Path, checkpoint: Path, audio: Path, basic_pitch: Path, transkun: Path) -> None:
    files = sorted(audio.iterdir(), key=stated_seconds)
    totals = accumulate(map(stated_seconds, files))
    few = [file for file, total in zip(files, totals, strict=True) if total <= TRANSKUN_SECONDS]

    def ours(chosen: list[Path], *options: str) -> float:
        options = "--checkpoint", str(checkpoint), "--out", str(scratch), "--force", *options
        return seconds(command("predict", *chosen, *options), repeats=1)

    def run(*line: object) -> None:
        subprocess.run(list(map(str, line)), check=True, capture_output=True)

    def report(name: str, chosen: list[Path], taken: float) -> None:
        speed = sum(map(stated_seconds, chosen)) / taken
        print(f"| {name} | {len(chosen)} | {taken:.1f} | {speed:.1f}x |", flush=True)

    ours(files[:1])  # each program starts once beforehand, so that its files are in memory
    run(transkun / "bin/transkun", "--help")
    print("| command | files | seconds | real time |\n|---|---|---|---|")
    report("musicbench, MIDI alone", files, ours(files, "--no-timeline"))
    report("musicbench, with piano rolls", files, ours(files))
    line = basic_pitch / "bin/basic-pitch", "--model-serialization", "onnx"
    run(*line, mkdtemp(dir=scratch), files[0])  # compiles librosa's kernels
    report("basic-pitch", files, seconds(lambda: run(*line, mkdtemp(dir=scratch), *files), 1))
    report("musicbench, with piano rolls", few, ours(few))
    line = transkun / "bin/transkun", scratch / "out.mid"
    report("transkun", few, seconds(lambda: [run(line[0], file, line[1]) for file in few], 1))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder), *map(Path, sys.argv[1:]))
