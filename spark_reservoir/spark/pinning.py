"""Pins: copies of rows with their lineage cut, so they hold still or fail loudly."""

from types import TracebackType

from pyspark import StorageLevel
from pyspark.sql import DataFrame

from spark_reservoir.spark.session import SPARK_4, has_checkpoint_directory, release


class Pins:
    """The pins of one call. Scratch pins are freed when it ends, and all of them if it fails.

    With `lazy`, nothing is pinned and both methods return their plan as it is. With `transient`,
    the caller uses up the results before the call ends, so they are scratch too.
    """

    def __init__(self, lazy: bool = False, transient: bool = False) -> None:
        self.lazy = lazy
        self._transient = transient
        self._scratch: list[DataFrame] = []
        self._results: list[DataFrame] = []

    def scratch(self, rows: DataFrame, read_next: bool = False) -> DataFrame:
        """Pin rows that only this call reads.

        With `read_next`, the caller is about to read all of them, and that job makes the pin.
        """
        if self.lazy:
            return rows
        # Disk is quicker than the heap for large pins and no slower for small ones, and it leaves
        # the caller's cached data in memory. Spark 3.5 offers no choice.
        level = [StorageLevel.DISK_ONLY] if SPARK_4 else []
        pinned = rows.localCheckpoint(not read_next, *level)
        self._scratch.append(pinned)
        return pinned

    def result(self, rows: DataFrame, read_next: bool = False) -> DataFrame:
        """Pin rows that the caller goes on to read."""
        pinned = self.scratch(rows, read_next)
        if self.lazy or self._transient:
            return pinned
        if has_checkpoint_directory(rows.sparkSession):
            # A reliable checkpoint evaluates its input twice, so it reads the local one.
            return pinned.checkpoint()
        self._results.append(self._scratch.pop())
        return pinned

    def discard_results(self) -> None:
        """Treat the results so far as scratch, since a later step replaces them."""
        self._scratch += self._results
        self._results.clear()

    def __enter__(self) -> "Pins":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is not None:
            self.discard_results()
        while self._scratch:
            release(self._scratch.pop())
