import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile

from tests.processes import Command

ROOT = Path(__file__).parent.parent
BRIEF = {"epochs": 2, "epoch_steps": 20, "batch_size": 4}
TINY = {"epochs": 1, "epoch_steps": 2, "batch_size": 2}
TEST_ITEMS = {
    "instruments/irmas": 8,
    "tempo/extended-ballroom": 4,
    "tempo/gtzan": 8,
    "transcription/maestro": 3,
    "transcription/maestro-v2": 3,
    "transcription/maps": 3,
    "genre/gtzan": 9,
    "beat/gtzan": 8,
}
COMMAND = [sys.executable, "-m", "musicbench"]


def cli(*arguments, env=None, timeout=900):
    """Commands that load torch are forked, unless they must import something else."""
    is_usual = not {"PYTHONPATH", "MUSICBENCH_PLUGINS"} & {*(env or ())}
    if arguments[0] in ("run", "eval", "predict") and is_usual:
        return Command(*arguments, env=env).finish(timeout)
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env={
            name: value for name, value in (os.environ | (env or {})).items() if value is not None
        },
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def as_flags(settings):
    return [f"--set={name}={value}" for name, value in settings.items()]


def sine(hertz, seconds, rate=16_000):
    return np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


def save(path, samples, rate=16_000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def encode(path, samples, rate, codec, **muxing):
    """`[samples, channels]` through FFmpeg, in the container that the suffix names."""
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1(wide)"}[samples.shape[1]]
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32).reshape(1, -1), "flt", layout)
    frame.sample_rate, frame.pts = rate, 0
    with av.open(str(path), "w", options=muxing) as file:
        stream = file.add_stream(codec, rate, layout=layout)
        stream.bit_rate = 96_000 * samples.shape[1]
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
