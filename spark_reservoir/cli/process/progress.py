"""A progress bar on standard error, when that is a terminal."""

import os
import sys
import threading
from contextlib import suppress
from typing import Any


class Progress:
    def __init__(self, enabled: bool) -> None:
        self._stopped = threading.Event()
        self._bar: Any = None
        if enabled and sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            # Its own descriptor, since standard error is redirected while the JVM starts.
            console = Console(file=os.fdopen(os.dup(sys.stderr.fileno()), "w"))
            self._bar = progress.Progress(
                progress.TextColumn("{task.description}"),
                progress.BarColumn(),
                progress.TimeElapsedColumn(),
                console=console,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._task = self._bar.add_task("Starting", total=None)

    def __enter__(self) -> "Progress":
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def say(self, step: str) -> None:
        if self._bar:
            self._bar.update(self._task, description=step)

    def follow(self, context: Any) -> None:
        """Show the share of the running stages' tasks that are done."""
        if self._bar:
            threading.Thread(target=self._poll, args=[context.statusTracker()], daemon=True).start()

    def stop(self) -> None:
        if self._bar and not self._stopped.is_set():
            self._stopped.set()
            self._bar.stop()

    def _poll(self, tracker: Any) -> None:
        with suppress(Exception):  # the JVM may go at any moment
            while not self._stopped.wait(0.2):
                stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())))
                if stages:
                    done = sum(stage.numCompletedTasks for stage in stages)
                    total = sum(stage.numTasks for stage in stages)
                    self._bar.update(self._task, completed=done, total=total + 1)
