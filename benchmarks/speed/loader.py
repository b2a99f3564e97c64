"""The training loader alone, on generated folders in MAESTRO's layout:

    python benchmarks/speed/loader.py

The sizes are 3 and 30 hours, which take about 12 GB of temporary files. Each is measured in a
process of its own, once to fill the cache and once from it.
"""

import csv
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from musicbench.formats.midi import as_notes, write_midi

PIECE_SECONDS, NOTES_A_SECOND, RATE = 600, 10, 16_000
RELEASE = "maestro-v3.0.0"


def write_release(home: Path, hours: int) -> None:
    """The audio is noise and all pieces share their notes: the loader's work is the same."""
    home.mkdir(parents=True)
    random, count = np.random.default_rng(0), PIECE_SECONDS * NOTES_A_SECOND
    onsets = np.linspace(0, PIECE_SECONDS - 1, count)
    notes = [onsets, onsets + 0.5, random.integers(21, 109, count), random.integers(1, 128, count)]
    write_midi(as_notes(np.column_stack(notes)), home / "notes.midi")
    with (home / f"{RELEASE}.csv").open("w", newline="") as stream:
        table = csv.writer(stream)
        table.writerow(
            "canonical_composer canonical_title split midi_filename audio_filename".split()
        )
        for piece in range(hours * 3600 // PIECE_SECONDS):
            (home / f"{piece}.midi").write_bytes((home / "notes.midi").read_bytes())
            noise = random.integers(-999, 999, PIECE_SECONDS * RATE, dtype=np.int16)
            soundfile.write(home / f"{piece}.wav", noise, RATE)
            table.writerow(["", piece, "train", f"{piece}.midi", f"{piece}.wav"])


def measure(data: Path) -> None:
    from musicbench.benchmark import find_benchmark
    from musicbench.datamodules.locate import open_dataset
    from musicbench.datamodules.module import BenchmarkDataModule
    from musicbench.runner.checkpoint import Card

    task = Card(task="transcription", primary="note_f1", model="harmonic-cnn").build()
    datasets = [open_dataset("maestro", data)]
    module = BenchmarkDataModule(find_benchmark("transcription/maestro"), datasets, task)
    loader, started = module.train_dataloader(), time.perf_counter()
    heard = (
        sum(task.on_after_batch_transfer(batch)[0].numel() for batch in loader) / task.sample_rate
    )
    speed = heard / (time.perf_counter() - started)
    print(f"{speed:.0f} | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6:.0f} |")


def main() -> None:
    print("| hours | cache | seconds of audio a second | peak (MB) |\n|---|---|---|---|")
    for hours in (3, 30):
        with TemporaryDirectory() as folder:
            write_release(Path(folder, RELEASE), hours)
            environment = os.environ | {"MUSICBENCH_CACHE": f"{folder}/cache"}
            for cache in ("cold", "warm"):
                print(f"| {hours} | {cache} | ", end="", flush=True)
                subprocess.run([sys.executable, __file__, folder], env=environment, check=True)


if __name__ == "__main__":
    measure(Path(sys.argv[1])) if sys.argv[1:] else main()
