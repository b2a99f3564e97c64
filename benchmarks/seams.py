"""Whether a long transcription drifts, or errs more where its windows meet:

    python benchmarks/seams.py CHECKPOINT DATA

The test recordings of MAPS are played end to end, over and over for an hour.
"""

import sys
from itertools import cycle
from pathlib import Path

import numpy as np
import torch

from musicbench.benchmark import find_benchmark
from musicbench.datamodules.locate import open_dataset
from musicbench.datamodules.module import BenchmarkDataModule
from musicbench.runner.checkpoint import checkpoint_file, load_checkpoint
from musicbench.scoring import matching


def main(checkpoint: str, data: str) -> None:
    task = load_checkpoint(checkpoint_file(checkpoint))[1]
    datasets = [open_dataset("maps", Path(data))]
    module = BenchmarkDataModule(find_benchmark("transcription/maps"), datasets, task)
    recordings, sounds, references, start = cycle(module.test_dataloader()), [], [], 0.0
    while start < 3600:
        _, audio, notes = next(recordings)
        notes = notes.copy()
        notes["onset"] += start
        notes["offset"] += start
        sounds.append(audio)
        references.append(notes)
        start += len(audio) / task.sample_rate
    truth, answer = np.concatenate(references), task(torch.cat(sounds))

    pairs = matching.one_to_one(matching.onset_candidates(truth, answer))
    true, found = truth[pairs[0]], answer[pairs[1]]
    late = 1000 * (found["onset"] - true["onset"])
    # The first recording comes round again at the end, so these are the same notes.
    again = start - sum(map(len, sounds[len(module.subset("test").items) :])) / task.sample_rate
    first, last = late[true["onset"] < start - again], late[true["onset"] > again]
    print(f"Median onset error: {np.median(first):.1f} ms at first, {np.median(last):.1f} ms again")

    def at_seams(times: np.ndarray) -> str:
        frames = times * task.frame_rate + 0.5  # a seam lies between two frames
        return f"{np.mean((frames + 1) % task.kept < 2):.1%} of {len(times)}"

    print(f"Within a frame of a seam, where chance puts {2 / task.kept:.1%}:")
    print(f"  false notes {at_seams(np.delete(answer, pairs[1])['onset'])}")
    print(f"  missed notes {at_seams(np.delete(truth, pairs[0])['onset'])}")
    print(f"  notes cut short {at_seams(found['offset'][found['offset'] < true['offset'] - 0.2])}")


if __name__ == "__main__":
    main(*sys.argv[1:])
