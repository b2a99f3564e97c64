"""Ctrl-C and SIGTERM, for the processes that are ours alone."""

import os
import signal
from threading import Timer
from types import FrameType

GRACE_SECONDS = 6


def stop_on_signals() -> None:
    """Unwind, so that children end and W&B is told. Whatever then dawdles is cut short."""

    def stop(number: int, frame: FrameType | None) -> None:
        last_resort = Timer(GRACE_SECONDS, os._exit, [128 + number])
        last_resort.daemon = True
        last_resort.start()
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, stop)
