"""Processes that work on one benchmark together, as `torchrun` or `runner.lanes` starts them.

The first leads: it alone locks, writes, logs and speaks. The others follow, and wait to be given
their part of a training, an encoding or a test. Outside a team, a process is a team of one.
"""

import atexit
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from musicbench.errors import InputError
from musicbench.progress import console, say
from musicbench.runner.faults import explained

T = TypeVar("T")
PATIENCE = timedelta(days=30)  # the leader may decode for hours. A death is noticed at once.

strategy: str | None = None
"""Lightning's name for how the team trains. None outside a team."""


class Broken(SystemExit):
    """One process left a step that all must take, so the team cannot go on."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(1)
        self.cause = explained(cause)


@dataclass(frozen=True)
class Part:
    prepare: Callable[[], Callable[[], Any]]
    in_step: bool


def rank() -> int:
    return dist.get_rank() if strategy else 0


def size() -> int:
    return dist.get_world_size() if strategy else 1


def is_launched() -> bool:
    """Whether a launcher started several of us, for a group that is not the caller's own."""
    is_free = not dist.is_initialized() or _messages.cache_info().currsize > 0
    return is_free and "RANK" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1


def lead_or_follow(work: Callable[[], T], chosen_strategy: str) -> T:
    """The leader does `work`. Every process ends as the leader does."""
    with _joined(chosen_strategy):
        if rank():
            while isinstance(message := _from_leader(None), Part):
                _take_part(message.prepare, message.in_step)
        else:
            try:
                message = work()
            except Exception as error:
                message = explained(error)
            _from_leader(message)
    if isinstance(message, Exception):
        raise message
    return message


def together(
    own: Callable[[], T], theirs: Callable[[], Callable[[], T]], in_step: bool = False
) -> list[T]:
    """What the leader's work and each follower's returns. `theirs` is sent, and makes theirs.

    `in_step` says that they exchange tensors as they work.
    """
    if size() == 1:
        return [own()]
    _from_leader(Part(theirs, in_step))
    outcomes = _take_part(lambda: own, in_step)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome
    return outcomes


def _take_part(prepare: Callable[[], Callable[[], Any]], in_step: bool) -> list[Any]:
    try:
        work, fault = prepare(), None
    except Exception as error:
        fault = explained(error)
    if faults := [each for each in _gathered(fault) if each]:
        return faults
    try:
        outcome = work()
    except Exception as error:
        # The ranks share their weights and validation scores, so they all meet these two at once.
        if in_step and not isinstance(error, FloatingPointError | InputError):
            raise Broken(error) from error
        outcome = explained(error)
    return _gathered(outcome)


@contextmanager
def _joined(chosen_strategy: str) -> Iterator[None]:
    global strategy
    _messages()
    strategy = chosen_strategy
    try:
        yield
    except Broken as broken:
        atexit.unregister(dist.destroy_process_group)  # it would wait for the others
        console.quiet = False
        say(f"Process {rank()} failed, so all stop: {broken.cause}", "red")
        raise
    finally:
        strategy = None


@cache
def _messages() -> Any:
    """The group that carries messages. Gradients take the default one, which Lightning finds."""
    console.quiet = os.environ["RANK"] != "0"
    say(f"Waiting for all {os.environ['WORLD_SIZE']} processes to start.")
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    atexit.register(dist.destroy_process_group)
    return dist.new_group(backend="gloo", timeout=PATIENCE)


def _from_leader(message: Any) -> Any:
    box = [message]
    dist.broadcast_object_list(box, group=_messages())
    return box[0]


def _gathered(own: Any) -> list[Any]:
    everyone = [None] * size()
    dist.all_gather_object(everyone, own, group=_messages())
    return everyone
