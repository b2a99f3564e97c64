"""`tempo-cnn` beside `tempocnn` 0.0.8, with that package's weights and the same threads:

    python benchmarks/speed/tempo_cnn.py VENV [AUDIO_FOLDER]

VENV holds `pip install tempocnn==0.0.8`. With audio, it also counts the files on which the two
agree. OMP_NUM_THREADS sets the threads of both.
"""

import json
import subprocess
import sys
from copy import deepcopy
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import torch
from timing import command, seconds

import musicbench
from musicbench.runner.checkpoint import load_checkpoint

WINDOWS, ROUNDS = 32, 3


def main(venv: Path, audio: Path | None = None) -> None:
    [weights] = venv.glob("lib/*/site-packages/tempocnn/models/ismir2018.h5")
    script, threads = Path(__file__).with_name("tempocnn_peer.py"), torch.get_num_threads()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    line = [venv / "bin/python", script, str(threads), str(WINDOWS)]
    peer = subprocess.Popen(line, text=True, **pipes)

    def ask(*request: str) -> list:
        print(json.dumps(request), file=peer.stdin, flush=True)
        return json.loads(peer.stdout.readline())

    model, mel = load_checkpoint(weights)[1].model, torch.rand(WINDOWS, 40, 256)
    trainee = deepcopy(model).train()
    optimizer = torch.optim.AdamW(trainee.parameters())

    @torch.no_grad()
    def inference() -> None:
        for batch in mel.split(model.cpu_windows):
            model.classify(batch).softmax(dim=1)

    def training_step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(trainee.classify(mel), torch.arange(WINDOWS)).backward()
        optimizer.step()

    def report(work: str, ours: float, theirs: float) -> None:
        print(f"| {work} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.1f}x |", flush=True)

    print(f"| {threads} threads | musicbench (s) | tempocnn (s) | ratio |\n|---|---|---|---|")
    works = {"inference": inference, "inference, bare Keras": inference}
    for name, work in (works | {"training step": training_step}).items():
        count = ROUNDS if work is training_step else 3 * ROUNDS
        rounds = [(seconds(work, 1), ask(name)[0]) for _ in range(1 + count)][1:]  # one to warm up
        report(f"{name}, {WINDOWS} windows", *map(median, zip(*rounds, strict=True)))

    if audio:
        started = perf_counter()
        rows = musicbench.predict(audio, checkpoint=weights)
        ours, files = perf_counter() - started, [row["file"] for row in rows]
        ask("tempi", files[0])  # compiles librosa's kernels
        theirs, tempi = ask("tempi", *files)
        report(f"{len(files)} files to tempi, in Python", ours, theirs)
        line = [venv / "bin/tempo", "-m", "ismir2018", "-i", files[0]]
        theirs = seconds(partial(subprocess.run, line, check=True, capture_output=True))
        report(
            "one file, command",
            seconds(command("predict", files[0], "--checkpoint", weights)),
            theirs,
        )
        equal = sum(row["bpm"] == bpm for row, bpm in zip(rows, tempi, strict=True))
        print(f"\nThe same tempo on {equal} of {len(files)} files.")
    peer.communicate()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
