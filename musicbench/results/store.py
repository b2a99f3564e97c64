"""Where results live, and how one gets there whole without replacing another by accident."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from musicbench.benchmark import degraded_name
from musicbench.errors import BadFile, InputError, some
from musicbench.files import digest, walk
from musicbench.progress import say
from musicbench.results.record import RECORD_FILE, Result

# Any text that is one ordinary folder name.
NAME = re.compile(r"[^./\\\s][^/\\\x00-\x1f]{0,119}(?<! )")
WANDB_FOLDER, HISTORY_FILE, STEPS_FOLDER = "wandb", "history.csv", "checkpoints"
OUR_FILES = {
    *("result.json", "outcomes.csv", "outcomes-trivial.csv", "resamples.npz", "figures"),
    *("predictions.csv", "predictions", HISTORY_FILE, "model.ckpt", STEPS_FOLDER),
}


@dataclass(frozen=True)
class Slot:
    """The place of one result, `<out>/<name>/<task>/<dataset>`, and the request to fill it."""

    out: Path
    name: str
    benchmark: str
    request: dict[str, Any]
    """Everything but the data that decides the result: model, settings, versions."""
    force: bool

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name) or self.name.lower() == WANDB_FOLDER:
            raise InputError(
                f"{self.name!r} cannot name a result, since it also names a folder: use up to 120 "
                f"characters, with no slash and no dot or space in front, and not '{WANDB_FOLDER}'."
            )

    @property
    def folder(self) -> Path:
        return self.out / self.name / self.benchmark

    def finished(self, data_hash: str | None = None) -> Result | None:
        """The result of this very work, if it is here. Refuses to go on if anything else is.

        Without `data_hash` only the request is compared, which needs no data read.
        """
        if self.force or not walk(self.folder):
            return None
        try:
            result = Result.load(self.folder)
        except BadFile as fault:
            raise self._occupied(f"files that are not a readable result ({fault})") from None
        before = result.provenance.get("request", {})
        changes = [
            f"{key} was {before.get(key)}, not {self.request.get(key)}"
            for key in self.request | before
            if before.get(key) != self.request.get(key)
        ]
        if changes:
            raise self._occupied(f"a different result ({some(changes, 3)})")
        if data_hash not in (None, result.provenance.get("data_hash")):
            raise self._occupied("a result on different data")
        return result

    def neighbours(self) -> Iterator[Result]:
        """This system's results on the same task, unless everything is to be done again."""
        for record in [] if self.force else sorted(self.folder.parent.glob(f"*/{RECORD_FILE}")):
            with suppress(BadFile):
                yield Result.load(record.parent)

    def degradations(self) -> list[str]:
        """Those under which this system has a result on this benchmark."""
        start = degraded_name(self.folder.name, "")
        names = (record.parent.name for record in self.folder.parent.glob(f"*/{RECORD_FILE}"))
        return sorted(name.removeprefix(start) for name in names if name.startswith(start))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out of this slot."""
        try:
            self._unfinished.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.out}: {error.strerror}. Change --out."
            ) from None
        lock = FileLock(self._unfinished / f"{digest(self.name, self.benchmark)}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"Waiting for another run that is writing {self.folder}")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def workspace(self, data_hash: str) -> Path:
        """A folder to work in. Only the same work finds it again, to resume."""
        folder = self._unfinished / digest(self.name, self.benchmark, self.request, data_hash)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @contextmanager
    def staging(self, data_hash: str) -> Iterator[Path]:
        """An empty folder to fill. It becomes the result if all goes well."""
        workspace = self.workspace(data_hash)
        staged = workspace / "result"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        yield staged
        replaced = self._unfinished / f"replaced-{uuid4().hex}"
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        if self.folder.exists():
            shutil.move(self.folder, replaced)
        shutil.move(staged, self.folder)
        if replaced.exists():  # the old result goes last, and whatever the user added to it stays
            for entry in replaced.iterdir():
                if re.sub(r"\.fold\d+", "", entry.name) not in OUR_FILES:
                    shutil.move(entry, self.folder / entry.name)
            shutil.rmtree(replaced)
        shutil.rmtree(workspace)

    def spare(self, *inputs: Path) -> None:
        """Refuse to store a result over the very files that it is made from."""
        for path in inputs:
            if path.resolve().is_relative_to(self.folder.resolve()):
                raise InputError(
                    f"A result in {self.folder} would replace {path}. Choose another --name."
                )

    @property
    def _unfinished(self) -> Path:
        return self.out / ".unfinished"

    def _occupied(self, by: str) -> InputError:
        return InputError(
            f"{self.folder} holds {by}. Choose another --name, or replace it with --force."
        )
