"""Ends the processes that the command's own Spark has started, at whatever stage they are."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def killing_new_children() -> Iterator[None]:
    """PySpark names its JVM only once that has started, and makes it ignore Ctrl-C.

    All that the JVM keeps is in the scratch folder, so it need not be asked politely.
    """
    earlier = psutil.Process().children()
    try:
        yield
    finally:
        children = [child for child in psutil.Process().children() if child not in earlier]
        for child in children:
            _kill_with_descendants(child)
        psutil.wait_procs(children)


def _kill_with_descendants(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.suspend()  # so that it starts no child after they are listed
        for child in process.children():
            _kill_with_descendants(child)
        process.kill()
