"""Two benchmarks on two cores, in turn and side by side.

python benchmarks/speed/side_by_side.py [OPTIONS_OF_RUN]
"""

import os
import sys
from tempfile import TemporaryDirectory

from timing import command, seconds

if __name__ == "__main__":
    os.environ["WANDB_MODE"] = "disabled"
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with TemporaryDirectory() as out:
        run = "run", "tagging/synth", "beat/synth", "--out", out, "--force", *sys.argv[1:]
        command(*run, "--set=epochs=1", "--set=epoch_steps=1")()  # fills the cache
        in_turn, beside = (seconds(command(*run, "--devices", n), repeats=1) for n in (1, 2))
    print(f"In turn {in_turn:.0f} s, side by side {beside:.0f} s: {beside / in_turn:.2f}")
