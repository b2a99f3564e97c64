"""How time and memory grow from a usual size to ten times it. Exits with 1 if faster than linearly.

    python benchmarks/speed/growth.py

Time is CPU time, which a busy machine changes little. Memory is the peak of what Python and NumPy
allocate.
"""

import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np

import musicbench
from musicbench.audio.decode import decode
from musicbench.formats.midi import PEDAL, as_notes, write_midi
from musicbench.formats.tables import write_table
from musicbench.scoring.scorer import scorer_for

RATE, FACTOR = 44_100, 10
STEEPEST = 15  # sorting and the processor's caches add a little to the tenfold

Work = Callable[[], object]
random = np.random.default_rng(0)


def audio(suffix: str, codec: str, folder: Path, minutes: int) -> Work:
    """One second, encoded once and repeated."""
    path, second = folder / f"song{suffix}", random.normal(0, 0.1, (1, 2 * RATE))
    frame = av.AudioFrame.from_ndarray(second.astype(np.float32), "flt", "stereo")
    frame.sample_rate = RATE
    with av.open(str(path), "w") as file:
        stream, done = file.add_stream(codec, RATE, layout="stereo"), 0
        packets = [(bytes(each), each.duration) for each in stream.encode(frame)]
        while done < 60 * minutes * RATE:
            for content, samples in packets:
                packet = av.Packet(content)
                packet.stream, packet.pts, packet.dts, packet.duration = stream, done, done, samples
                file.mux(packet)
                done += samples
    return lambda: decode(path, 16_000)


def notes(suffix: str, folder: Path, count: int) -> Work:
    """Ten a second, under a pedal that changes every two seconds."""
    onsets = np.sort(random.uniform(0, count / 10, count))
    played = np.column_stack([onsets, onsets + 0.3, *random.integers(40, 90, (2, count))])
    presses = [(down, down + 1.9, 64, 127, PEDAL) for down in range(0, count // 10, 2)]
    files = folder / f"true{suffix}", folder / f"said{suffix}"
    for path in files:
        rows = played + np.outer(random.uniform(0, 0.08, count), [1, 1, 0, 0])
        if suffix == ".mid":
            write_midi(as_notes([*rows, *presses]), path)
        else:
            np.savetxt(path, rows, "%.4f", ",", header="onset,offset,midi,velocity")
    return partial(read_and_score, "transcription", *files)


def beats(folder: Path, count: int) -> Work:
    files = folder / "true.beats", folder / "said.beats"
    for path in files:
        times = np.arange(count) / 2 + random.uniform(0, 0.1, count)
        np.savetxt(path, np.column_stack([times, np.arange(count) % 4 + 1]), "%.3f")
    return partial(read_and_score, "beat", *files)


def read_and_score(task: str, reference: Path, prediction: Path) -> object:
    scorer = scorer_for(task)
    return scorer.outcome(scorer.form.read(reference), scorer.form.read(prediction))


def tempi(folder: Path, items: int) -> Work:
    for name in ("true.csv", "said.csv"):
        rows = [{"id": f"clip{i}", "bpm": random.integers(60, 180)} for i in range(items)]
        write_table(folder / name, rows)
    return lambda: musicbench.score("tempo", folder / "said.csv", reference=folder / "true.csv")


def labels(task: str, folder: Path, items: int, count: int) -> Work:
    names = [f"style{index}" for index in range(count)]
    true = [{"id": f"clip{i}", "label": names[i % count]} for i in range(items)]
    said = [{"id": t["id"], **dict(zip(names, random.random(count), strict=True))} for t in true]
    write_table(folder / "true.csv", true)
    write_table(folder / "said.csv", said)
    return lambda: musicbench.score(task, folder / "said.csv", reference=folder / "true.csv")


CASES: dict[str, tuple[Callable[[Path, int], Work], int]] = {
    "decode WAV, minutes": (partial(audio, ".wav", "pcm_s16le"), 4),
    "decode MP3, minutes": (partial(audio, ".mp3", "libmp3lame"), 4),
    "decode M4A, minutes": (partial(audio, ".m4a", "aac"), 4),
    "read and score MIDI, notes": (partial(notes, ".mid"), 5000),
    "read and score CSV, notes": (partial(notes, ".csv"), 5000),
    "read and score beats": (beats, 500),
    "score tempi, rows": (tempi, 1000),
    "score 50 tags, rows": (lambda folder, size: labels("tagging", folder, size, 50), 500),
    "score 500 rows, genres": (lambda folder, size: labels("genre", folder, 500, size), 50),
}


def cost(work: Work) -> np.ndarray:
    """The least CPU seconds of a few tries, and the peak in MB."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < 1:
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return np.array([min(times), peak / 1e6])


def main() -> int:
    print(
        f"{'':28}{'size':>7}{'CPU s':>9}{'at 10x':>9}{'ratio':>7}{'MB':>8}{'at 10x':>8}{'ratio':>7}"
    )
    steepest = 0.0
    for name, (prepare, size) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            usual, large = (cost(prepare(Path(folder), each)) for each in (size, FACTOR * size))
        ratios = large / usual
        seconds = f"{usual[0]:9.4f}{large[0]:9.4f}{ratios[0]:7.1f}"
        print(
            f"{name:28}{size:7}{seconds}{usual[1]:8.1f}{large[1]:8.1f}{ratios[1]:7.1f}", flush=True
        )
        steepest = max(steepest, *ratios)
    return int(steepest > STEEPEST)


if __name__ == "__main__":
    sys.exit(main())
