"""Commands as real processes, forked from one that has already imported torch and Lightning."""

import atexit
import logging
import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import mkdtemp
from uuid import uuid4

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["musicbench.cli", "musicbench.runner.run", "torch._dynamo", "wandb", "tests.helpers"]
)


class Command:
    """`before` runs in the new process first, to arrange a fault."""

    def __init__(self, *arguments, env=None, before=None):
        self.arguments, self.mark = list(map(str, arguments)), uuid4().hex
        self.streams = [Path(mkdtemp(dir=os.environ["LOGS_OF_TESTS"]), name) for name in "12"]
        for stream in self.streams:
            stream.touch()
        env = {name: x for name, x in (os.environ | (env or {})).items() if x is not None}
        given = self.arguments, env | {"MARK_OF_TEST": self.mark}, self.streams, before
        self.process = FORKS.Process(target=_main, args=given)
        self.process.start()

    @property
    def stderr(self):
        return self.streams[1].read_text()

    def wait_for(self, text):
        until(lambda: text in self.stderr or not self.process.is_alive())
        assert text in self.stderr, self.stderr
        return self

    def send(self, number):
        os.kill(self.process.pid, number)
        return self

    def finish(self, timeout=900):
        self.process.join(timeout)
        code = self.process.exitcode
        self.process.kill()
        assert code is not None, f"It did not end:\n{self.stderr}"
        return CompletedProcess(self.arguments, code, self.streams[0].read_text(), self.stderr)

    def descendants(self):
        """The programs that it started, at any depth, by the mark in their environment."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if self.mark.encode() in (folder / "environ").read_bytes():
                    found.append(int(folder.name))
            except OSError:
                continue
        return found


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def lives(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def until(holds, seconds=300):
    deadline = time.monotonic() + seconds
    while not (answer := holds()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return answer


def _main(arguments, env, streams, before):
    from musicbench.cli import main

    atexit._clear()  # those of the imports clear up what all forks share
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate(streams, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    multiprocessing.set_start_method("fork", force=True)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    logging.root.setLevel(logging.WARNING)
    sys.argv = ["musicbench", *arguments]
    try:
        if before:
            before()
        main()
    finally:
        atexit._run_exitfuncs()
