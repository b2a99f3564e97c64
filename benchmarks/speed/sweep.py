"""Every command and Python function beside its floor or peer: python benchmarks/speed/sweep.py

Name tasks, or `others`, to time only those. All is on generated audio, from a warm cache, on one
thread and in CPU time, which other programs hardly disturb. `floors.py` defines the floors, and
`score_peer.py` is the peer of `score`. A command's floor or peer also pays for its imports.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ |= {"WANDB_MODE": "disabled", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}

import floors
import numpy as np
import score_peer
import soundfile
import soxr
from scoring import write_results
from timing import command, cpu_seconds

import musicbench
from musicbench.datamodules.synth.dataset import piece
from musicbench.datamodules.synth.render import render
from musicbench.progress import console
from musicbench.registry import TASKS
from musicbench.runner.checkpoint import load_checkpoint

Work = Callable[[], object]


def python(*arguments: object) -> Work:
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def report(work: str, call: Work, line: Work, floor: float = 0, imports: float = 0) -> None:
    """One row: the call and the command, each with its ratio to the floor or peer."""
    ours = cpu_seconds(call), cpu_seconds(line)
    if ours[0] < 0.5:  # a first call also loads code
        ours = min(ours[0], cpu_seconds(call)), ours[1]
    cells = [
        f"{each:.2f}" + (f" ({each / least:.2f})" if floor else "")
        for each, least in zip(ours, (floor, floor + imports), strict=True)
    ]
    print(f"| {work} | {f'{floor:.2f}' if floor else ''} | {' | '.join(cells)} |", flush=True)


def write_song(path: Path, pieces: int) -> Path:
    mono = soxr.resample(np.concatenate([render(piece(n)) for n in range(pieces)]), 16_000, 44_100)
    soundfile.write(path, np.column_stack([mono, mono]), 44_100)
    return path


def time_models(name: str, songs: dict[str, Path], imports: float) -> Path:
    benchmark, fold = f"{name}/synth", floors.prepared(name)
    checkpoint = Path("results/a", benchmark, "model.ckpt")
    for steps in (10, 100) if fold.task.descends else (0,):
        settings = {"epochs": 1, "epoch_steps": steps or 1}
        flags = [f"--set={key}={value}" for key, value in settings.items()]
        report(
            f"`run {name}`" + f", {steps} steps" * bool(steps),
            partial(musicbench.run, benchmark, settings=settings, name="a", force=True),
            command("run", benchmark, *flags, "--name=a", "--force"),
            floors.of_run(fold, steps),
            imports,
        )
    report(
        f"`eval {name}`",
        partial(musicbench.eval, benchmark, checkpoint=checkpoint, force=True),
        command("eval", benchmark, "--checkpoint", checkpoint, "--force"),
        floors.of_hearing(fold, "test"),
        imports,
    )
    options = {"checkpoint": checkpoint, "timeline": False, "force": True}
    for length, song in songs.items():
        report(
            f"`predict {name}`, {length}",
            partial(musicbench.predict, song, **options),
            command("predict", song, "--checkpoint", checkpoint, "--no-timeline", "--force"),
            floors.of_prediction(load_checkpoint(checkpoint)[1], song),
            imports,
        )
    return checkpoint.parent


def repeated(result: Path, copies: int) -> tuple[Path, Path]:
    """A result's predictions, so many times over; and the same as references."""
    if (result / "predictions").is_dir():
        shutil.rmtree(said := Path("said"), ignore_errors=True)
        said.mkdir()
        for file in (result / "predictions").iterdir():
            for copy in range(copies):
                shutil.copy(file, said / f"{copy}-{file.name}")
        return said, said
    header, *once = (result / "predictions.csv").read_text().splitlines()
    rows = [header, *(f"{copy}-{row}" for row in once for copy in range(copies))]
    Path("said.csv").write_text("\n".join(rows))
    Path("true.csv").write_text("\n".join(",".join(row.split(",")[:2]) for row in rows))
    return Path("said.csv"), Path("true.csv")


def time_scoring(name: str, result: Path) -> None:
    for copies in (1, 10):
        said, true = repeated(result, copies)
        task = "tagging" if name == "zero-shot" else name  # the same files, with no labels held out
        peer = partial(score_peer.score, task, said, true)
        seconds = min(cpu_seconds(peer) for _ in range(2))
        report(
            f"`score {name}`, {copies}x",
            partial(musicbench.score, task, said, reference=true),
            command("score", task, said, "--reference", true),
            seconds,
            cpu_seconds(python(score_peer.__file__, task, said, true)) - seconds,
        )


def time_others() -> None:
    for systems in (5, 100):
        write_results(folder := Path(f"board{systems}"), systems)
        board = partial(musicbench.leaderboard, folder, html="a.html")
        line = command("leaderboard", folder, "--html=a.html")
        report(f"`leaderboard --html`, {10 * systems} results", board, line)
    for part, size in {"tempo/set0": 1, "": 10}.items():
        a, b = (Path(f"board5/results/system{number}", part) for number in (0, 4))
        report(
            f"`compare`, {size} results",
            partial(musicbench.compare, a, b),
            command("compare", a, b),
        )
        check = partial(musicbench.check, b, baseline=a)
        report(f"`check`, {size} results", check, command("check", b, "--baseline", a))
    report(
        "`data check synth`",
        partial(musicbench.data.check, "synth"),
        command("data", "check", "synth"),
        floors.of_decoding(),
        cpu_seconds(python("-c", "import mirdata.core, soundfile")),
    )
    musicbench.data.audit("genre/synth")
    musicbench.run("key/synth", model="krumhansl")  # so that `status` has something to show
    report(
        "`data audit genre/synth`",
        partial(musicbench.data.audit, "genre/synth"),
        command("data", "audit", "genre/synth"),
    )
    for words in (["status"], ["list"], ["data", "list"], ["cache", "list"]):
        owner = getattr(musicbench, words[0])
        report(f"`{' '.join(words)}`", owner.list if words[1:] else owner, command(*words))


def main(names: list[str]) -> None:
    songs = {"12 s": write_song(Path("a.flac"), 1), "10 min": write_song(Path("b.flac"), 50)}
    imports = cpu_seconds(python("-c", "import lightning, soundfile, soxr, torchaudio"))
    print(f"Importing Lightning takes {imports:.1f} s.\n")
    print("| Work | Floor or peer (s) | Python (s) | Command (s) |\n|---|---|---|---|")
    for name in names or [*TASKS, "others"]:
        if name in TASKS:
            time_scoring(name, time_models(name, songs, imports))
        else:
            time_others()


if __name__ == "__main__":
    console.quiet = True
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(sys.argv[1:])
