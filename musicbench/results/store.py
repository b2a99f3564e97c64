"""Where results live, and how one gets there whole without replacing another by accident."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from musicbench.benchmark import degraded_name
from musicbench.errors import BadFile, InputError, some
from musicbench.files import digest, walk, whole
from musicbench.progress import say
from musicbench.results.record import RECORD_FILE, Result

SEED_FOLDER = re.compile(r"seed-\d+")
# Any text that is one ordinary folder name.
NAME = re.compile(r"[^./\\\s][^/\\\x00-\x1f]{0,119}(?<! )")
UNFINISHED = ".unfinished"
WANDB_FOLDER, HISTORY_FILE, STEPS_FOLDER = "wandb", "history.csv", "checkpoints"
OUR_FILES = {
    *("result.json", "outcomes.csv", "outcomes-trivial.csv", "resamples.npz", "figures"),
    *("predictions.csv", "predictions", HISTORY_FILE, "model.ckpt", STEPS_FOLDER),
}


class Busy(Exception):
    """Another run is at work on the slot."""


def lock_file(out: Path, key: str) -> Path:
    return out / UNFINISHED / f"{key}.lock"


@dataclass(frozen=True)
class Slot:
    """The place of one result, `<out>/<name>/<task>/<dataset>`, and the request to fill it."""

    out: Path
    name: str
    benchmark: str
    request: dict[str, Any]
    """Everything but the data that decides the result: model, settings, versions."""
    force: bool
    further_seed: int | None = None
    """The seeds after the first lie in `<out>/<name>/seed-<seed>`."""
    _found: int | None = field(init=False, default=None)
    """When the result was written that was here at first. That is the one to `force` out."""

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name) or self.name.lower() == WANDB_FOLDER:
            raise InputError(
                f"{self.name!r} cannot name a result, since it also names a folder: use up to 120 "
                f"characters, with no slash and no dot or space in front, and not '{WANDB_FOLDER}'."
            )
        object.__setattr__(self, "_found", self._written())

    @property
    def folder(self) -> Path:
        seed = "" if self.further_seed is None else f"seed-{self.further_seed}"
        return self.out / self.name / seed / self.benchmark

    @property
    def key(self) -> str:
        return digest(self.name, self.benchmark, self.further_seed)

    def finished(self, data_hash: str | None = None) -> Result | None:
        """The result of this very work, if it is here. Refuses to go on if anything else is.

        Without `data_hash` only the request is compared, which needs no data read.
        """
        if self.force:  # a requeued job must not replace its own result
            with suppress(InputError):
                return None if self._written() == self._found else self._stored(data_hash)
            return None
        return self._stored(data_hash)

    def _stored(self, data_hash: str | None) -> Result | None:
        if not walk(self.folder):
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
    def locked(self, wait: bool = True) -> Iterator[None]:
        """Keep other runs out of this slot. Raises `Busy` if one is in it, unless we may wait."""
        lock = FileLock(file := lock_file(self.out, self.key))
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.out}: {error.strerror}. Change --out."
            ) from None
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not wait:
                raise Busy from None
            say(f"Waiting for another run that is writing {self.folder}")
            lock.acquire()
        try:
            self._finish_replacing()
            yield
        finally:
            lock.release()

    def workspace(self, data_hash: str) -> Path:
        """Where this work is done. Only the same work finds it again, to resume."""
        return self.out / UNFINISHED / digest(self.key, self.request, data_hash)

    def run_id(self, data_hash: str) -> str:
        """For W&B. It lasts as long as the workspace, so a resumed run continues its own."""
        file = self.workspace(data_hash) / "run-id"
        if not file.exists():
            with whole(file) as scratch:
                scratch.write_text(uuid4().hex[:12])
        return file.read_text()

    @contextmanager
    def staging(self, data_hash: str, keep_workspace: bool = False) -> Iterator[Path]:
        """An empty folder to fill. It becomes the result if all goes well."""
        staged = self.workspace(data_hash) / "result"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir(parents=True)
        yield staged
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        if self.folder.exists():
            shutil.move(self.folder, self._replaced)
        shutil.move(staged, self.folder)
        self._finish_replacing()
        if not keep_workspace:
            self.clear_workspace(data_hash)

    def clear_workspace(self, data_hash: str) -> None:
        """In one step, or a kill could leave half of it to resume from."""
        spent = self.out / UNFINISHED / f"{self.key}.spent"
        shutil.rmtree(spent, ignore_errors=True)
        shutil.rmtree(self.workspace(data_hash).rename(spent))

    def spare(self, *inputs: Path) -> None:
        """Refuse to store a result over the very files that it is made from."""
        for path in inputs:
            if path.resolve().is_relative_to(self.folder.resolve()):
                raise InputError(
                    f"A result in {self.folder} would replace {path}. Choose another --name."
                )

    @property
    def _replaced(self) -> Path:
        return self.out / UNFINISHED / f"{self.key}.replaced"

    def _finish_replacing(self) -> None:
        """The old result goes last, even after a kill, and what the user added to it stays."""
        if self._replaced.exists() and not self.folder.exists():
            shutil.move(self._replaced, self.folder)
            object.__setattr__(self, "_found", self._written())
        elif self._replaced.exists():
            for entry in self._replaced.iterdir():
                if re.sub(r"\.fold\d+", "", entry.name) not in OUR_FILES:
                    shutil.move(entry, self.folder / entry.name)
            shutil.rmtree(self._replaced)

    def _written(self) -> int | None:
        record = self.folder / RECORD_FILE
        return record.stat().st_mtime_ns if record.is_file() else None

    def _occupied(self, by: str) -> InputError:
        return InputError(
            f"{self.folder} holds {by}. Choose another --name, or replace it with --force."
        )
