"""Turns a signal or a closed pipe into a quiet exit, after the clean-up has run."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

_STOPPING = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def quiet_exits() -> Iterator[None]:
    """As an exception, a signal lets the clean-up of partial output and of the JVM run."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt  # on this alone, Py4J drops the connection that awaits an answer

    previous = {
        number: signal.signal(number, interrupt)
        for number in _STOPPING
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    except BrokenPipeError:
        # The reader has what it wanted. Python would otherwise complain as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (KeyboardInterrupt, click.ClickException):
        if not received:
            raise
        # A signal can end the JVM too. Any error after it is an effect, and not the cause.
        sys.exit(128 + received[0])
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def then_ignoring_signals() -> Iterator[None]:
    """Nothing interrupts the clean-up after this block. `quiet_exits` restores the handlers."""
    try:
        yield
    finally:
        for number in _STOPPING:
            signal.signal(number, signal.SIG_IGN)
