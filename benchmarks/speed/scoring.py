"""Scoring beside mir_eval, and the commands that read results.

    python benchmarks/speed/scoring.py [GTZAN_DATA_FOLDER BEAT_PREDICTIONS]

The notes and the results are generated. The beat timing needs the two real folders.
"""

import shutil
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mir_eval
import numpy as np
from timing import command, seconds

import musicbench
from musicbench.formats.midi import Notes, as_notes
from musicbench.formats.tables import write_table
from musicbench.results.record import Result
from musicbench.scoring.transcription import TranscriptionScorer

MIR_EVAL_LOOP = """
import sys, pathlib, numpy as np, mir_eval
scores = []
for file in pathlib.Path(sys.argv[2]).iterdir():
    annotation = pathlib.Path(sys.argv[1], file.name.removesuffix(".txt"))
    ref, est = (mir_eval.beat.trim_beats(np.loadtxt(f, ndmin=2)[:, 0]) for f in (annotation, file))
    scores.append([mir_eval.beat.f_measure(ref, est), *mir_eval.beat.continuity(ref, est)[1::2]])
print(np.mean(scores, axis=0))
"""


def performance(count: int) -> tuple[Notes, Notes]:
    random = np.random.default_rng(0)
    onsets = np.sort(random.uniform(0.1, count / 10, count))
    lengths, pitches = random.uniform(0.15, 1, count), random.integers(36, 96, count)
    rows = np.column_stack([onsets, onsets + lengths, pitches, random.integers(20, 110, count)])
    return as_notes(rows), as_notes(rows + random.uniform(-1, 1, rows.shape) * [0.06, 0.08, 0, 12])


def mir_eval_notes(reference: Notes, estimate: Notes) -> list[float]:
    ref, est = (
        (
            np.column_stack([n["onset"], n["offset"]]),
            mir_eval.util.midi_to_hz(n["pitch"]),
            n["velocity"],
        )
        for n in (reference, estimate)
    )
    plain = mir_eval.transcription.precision_recall_f1_overlap
    with_velocity = mir_eval.transcription_velocity.precision_recall_f1_overlap(*ref, *est)
    return [
        plain(*ref[:2], *est[:2], offset_ratio=None)[2],
        plain(*ref[:2], *est[:2])[2],
        with_velocity[2],
    ]


def peak_megabytes(work: partial) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def time_notes() -> None:
    ours, theirs = (
        partial(f, *performance(12_000)) for f in (TranscriptionScorer().outcome, mir_eval_notes)
    )
    found = [ours()[f"{name}_f1"] for name in ("note", "note_offset", "note_offset_velocity")]
    np.testing.assert_allclose(found, theirs(), atol=1e-12)
    fast, slow = seconds(ours), seconds(theirs, repeats=1)
    print(f"12,000 notes: {fast * 1e3:.0f} ms against {slow:.1f} s, {slow / fast:.0f}x")
    tenfold = partial(TranscriptionScorer().outcome, *performance(120_000))
    memory = [peak_megabytes(each) for each in (ours, tenfold, theirs)]
    print(
        "  memory: {:.0f} MB, {:.0f} MB at ten times the notes; mir_eval {:.0f} MB".format(*memory)
    )


def time_beats(data: Path, predictions: Path) -> None:
    references = data / "gtzan/gtzan_tempo_beat/beats"
    loop = [sys.executable, "-c", MIR_EVAL_LOOP, references, predictions]
    slow = seconds(lambda: subprocess.run(loop, check=True, capture_output=True), repeats=5)
    forms = {"beat/gtzan@all": ["--data", data], "beat": ["--reference", references]}
    for target, options in forms.items():
        fast = seconds(command("score", target, predictions, *options), repeats=5)
        print(f"score {target} {options[0]}: {fast:.2f} s against {slow:.2f} s, {slow / fast:.1f}x")


def write_results(folder: Path, systems: int) -> None:
    """Ten benchmarks of 290 items. Five scored systems are copied, under new names, to fill up."""
    random, labels = np.random.default_rng(0), np.array(list("abcdefghij"))
    for number in range(10):
        task, column = [("tempo", "bpm"), ("genre", "label"), ("instruments", "labels")][number % 3]
        values = np.arange(60, 200) if task == "tempo" else labels
        true, benchmark = random.choice(values, 290), f"{task}/set{number}"
        write_table(
            folder / "true.csv", [{"id": i, column: x, "group": i // 3} for i, x in enumerate(true)]
        )
        for system in range(systems):
            place = folder / f"results/system{system}" / benchmark
            if system < 5:
                said = np.where(
                    random.random(290) < 0.6 + 0.05 * system, true, random.choice(values, 290)
                )
                write_table(folder / "said.csv", [{"id": i, column: x} for i, x in enumerate(said)])
                options = {"reference": folder / "true.csv", "out": folder / "results"}
                musicbench.score(benchmark, folder / "said.csv", name=f"system{system}", **options)
            else:
                shutil.copytree(folder / f"results/system{system % 5}" / benchmark, place)
                Result.load(place).model_copy(update={"system": f"system{system}"}).save(place)


def time_results(folder: Path) -> None:
    write_results(folder, systems=100)
    results = folder / "results"
    new, old = results / "system4", results / "system0"
    timings = {
        "check, 10 benchmarks": (
            ("check", new, "--baseline", old),
            partial(musicbench.check, new, baseline=old),
        ),
        "compare, 10 benchmarks": (("compare", old, new), partial(musicbench.compare, old, new)),
        "leaderboard, 100 x 10": (
            ("leaderboard", results),
            partial(musicbench.leaderboard, results),
        ),
        "the same with --html": (
            ("leaderboard", results, "--html", folder / "a.html"),
            partial(musicbench.leaderboard, results, html=folder / "a.html"),
        ),
    }
    for name, (arguments, call) in timings.items():
        print(f"{name}: command {seconds(command(*arguments)):.2f} s, Python {seconds(call):.2f} s")


if __name__ == "__main__":
    time_notes()
    if sys.argv[1:]:
        time_beats(*map(Path, sys.argv[1:]))
    with TemporaryDirectory() as scratch:
        time_results(Path(scratch))
