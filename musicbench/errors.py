"""The errors that users are meant to read."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")
MOST_FAULTS_SHOWN = 5


class InputError(Exception):
    """Bad input or usage. The message names the cause and the remedy."""


class BadFile(InputError):
    """A file that does not hold what it should."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(path, problem)
        self.path, self.problem = path, problem

    def __str__(self) -> str:
        return f"{self.path}: {self.problem}"


class Fault(Exception):
    """The machine failed, not the input. The message names the remedy."""


class DownloadFailed(Fault):
    """The server, the connection or the checksum failed."""


class Incomplete(Exception):
    """Some benchmarks or files failed. The others finished, and `results` holds them."""

    def __init__(self, results: Sequence[Any], failures: Mapping[str, Exception]) -> None:
        super().__init__(results, failures)
        self.results, self.failures = results, failures

    def __str__(self) -> str:
        return "\n".join(f"{name} failed: {error}" for name, error in self.failures.items())


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest valid one."""
    choices = sorted(set(valid))
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.55)
    initials = "".join(word[:1] for word in name.lower().split("_"))  # learning_rate is lr
    nearest = [initials] if initials in choices else nearest
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return InputError(f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(choices)}.")


def some(names: Iterable[str], most: int = 5) -> str:
    """A few of the names, and how many more there are."""
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def each_item(items: Mapping[str, T], convert: Callable[[T], U]) -> dict[str, U]:
    """Convert every item, or raise one error that names the items that cannot be."""
    converted = {}
    faults: dict[str, list[str]] = {}
    for item, value in items.items():
        try:
            converted[item] = convert(value)
        except (ValueError, BadFile) as fault:
            faults.setdefault(str(fault).rstrip("."), []).append(item)
    if faults:
        lines = [f"  {some(names)}: {fault}." for fault, names in faults.items()]
        count = len(items) - len(converted)
        more = ["  and so on."] if len(lines) > MOST_FAULTS_SHOWN else []
        heading = f"Cannot use {count} of {len(items)} items:"
        raise InputError("\n".join([heading, *lines[:MOST_FAULTS_SHOWN], *more]))
    return converted


@contextmanager
def reading(path: Path, expected: str) -> Iterator[None]:
    """Turn whatever a parser raises into one message that names the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise BadFile(path, "no such file.") from None
    except Exception as error:
        cause = str(error).partition("\n")[0].rstrip(".") or "it ends too early"
        raise BadFile(path, f"cannot be read as {expected} ({cause}).") from error
