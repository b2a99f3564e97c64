"""From what a library raises when the machine fails, to a message with the remedy."""

import errno
from collections.abc import Iterator

import torch

from musicbench.errors import Fault, Incomplete, InputError
from musicbench.files import cache_folder
from musicbench.progress import console

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
NO_RIGHT = errno.EROFS, errno.EACCES
LESS_MEMORY = "Lower `batch_size` with --set, or give the job more memory."


def explained(error: Exception) -> Exception:
    """One that users can act on, and that can be sent between processes.

    An error that only followed from Ctrl-C or SIGTERM raises that stop again.
    """
    places = f"--out or MUSICBENCH_CACHE ({cache_folder()})"
    for cause in _causes(error):
        if isinstance(cause, KeyboardInterrupt | SystemExit):
            raise cause from None
        if isinstance(cause, OSError) and cause.errno in NO_ROOM:
            return Fault(
                f"The disk is full ({cause.strerror}). Free some space, as with `musicbench cache "
                f"clear`, or move {places}. Then repeat the command to resume."
            )
    if isinstance(error, InputError | Incomplete | Fault | FloatingPointError):
        return error
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate" in str(error):
        return Fault(f"Out of memory. {LESS_MEMORY}")
    if isinstance(error, RuntimeError) and str(error).startswith("DataLoader worker"):
        return Fault(
            "A loader process died, most often for lack of memory or of room in /dev/shm. "
            "Repeat the command with --set workers=0 to resume."
        )
    if isinstance(error, OSError):
        remedy = f". Check the rights, or move {places}." if error.errno in NO_RIGHT else ""
        return Fault(f"{error}{remedy}")
    console.print_exception()  # nobody foresaw it
    return Fault(f"{type(error).__name__}: {error}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """torch reports a failed write as a RuntimeError of its own."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
