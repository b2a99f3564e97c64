"""Finding, hashing and safely writing files."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from musicbench.errors import BadFile

PathLike = str | os.PathLike[str]


def flattened(arguments: Iterable[Any]) -> list[Any]:
    """So that `f([a, b])` and `f(folder.glob(...))` mean `f(a, b)`."""
    groups = ([each] if isinstance(each, str | os.PathLike) else each for each in arguments)
    return [each for group in groups for each in group]


def cache_folder() -> Path:
    """Where everything that can be rebuilt goes: `MUSICBENCH_CACHE`, or the user's cache."""
    chosen = os.environ.get("MUSICBENCH_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("musicbench")


def tree(folder: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """`os.walk` through symlinks, visiting each folder once and no hidden one."""
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        if here.resolve() in visited:  # a symlink led back here
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield here, folders, names


def walk(folder: Path) -> list[Path]:
    """Every file below `folder`, shallowest first. Skips hidden folders and macOS side files."""
    found = [
        here / name
        for here, _, names in tree(folder)
        for name in names
        if not name.startswith(("._", ".DS_Store"))
    ]
    return sorted(found, key=lambda path: (len(path.parts), path.parts))


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, so no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"._{uuid4().hex}{path.suffix}")  # a name that `walk` passes over
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """Keep other threads and runs out. The system frees the lock of one that dies."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "._lock").acquire(poll_interval=0.01):
        yield


def is_locked(lock_file: Path) -> bool:
    if not lock_file.exists() or not os.access(lock_file, os.W_OK):
        return False
    try:
        with FileLock(lock_file, blocking=False):
            return False
    except Timeout:
        return True


def write_report(place: PathLike, text: str) -> None:
    path = Path(place).expanduser()
    try:
        if path.parent.as_posix() in ("/dev", "/dev/fd"):  # a stream, which may lead to a log file
            with path.open("a", encoding="utf-8") as stream:
                stream.write(text)
        else:
            with whole(path.resolve()) as scratch:
                scratch.write_text(text, "utf-8")
    except OSError as error:
        raise BadFile(path, f"cannot be written: {error.strerror}.") from None


def digest(*parts: Any) -> str:
    """A stable hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def checksum(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest()


def content_hash(path: Path) -> str:
    """The file's checksum, remembered until it changes: MAESTRO is 120 GB to read."""
    status = path.stat()
    key = digest(str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    note = cache_folder() / "hashes" / key[:2] / key
    if not note.exists() or not re.fullmatch(b"[0-9a-f]{64}", note.read_bytes()):
        with whole(note) as scratch:
            scratch.write_text(checksum(path))
    return note.read_text()
