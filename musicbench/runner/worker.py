"""The process that `runner.lanes` starts: python -m musicbench.runner.worker FOLDER"""

import os
import pickle
import signal
import sys
from pathlib import Path
from threading import Thread

from musicbench import progress
from musicbench.files import whole
from musicbench.process import imports_only, reuse_memory, take_over


def main(folder: Path) -> None:
    Thread(target=_die_with_parent, daemon=True).start()
    take_over()
    reuse_memory()
    with imports_only():  # they take seconds, which must be stoppable
        from musicbench.results.store import Busy
        from musicbench.runner import lanes, team

    chain, wait, strategy = pickle.loads((folder / lanes.ORDER_FILE).read_bytes())
    progress.share_terminal(next(iter(chain.jobs)))

    def report(outcomes: object) -> None:
        with whole(folder / lanes.OUTCOMES_FILE) as scratch:
            scratch.write_bytes(pickle.dumps(outcomes))

    def work() -> None:
        outcomes = {}
        try:
            for label, outcome in chain.execute(wait):
                outcomes[label] = outcome
                report(outcomes)
        except Busy:
            report(None)

    if team.is_launched():
        team.lead_or_follow(work, strategy)
    else:
        work()


def _die_with_parent() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
