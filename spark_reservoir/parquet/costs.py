"""Estimates of the time to fetch rows by position, and of the time that this spares Spark.

This is pure. The figures are seconds of one core, measured on TPC-H tables. They decide only who
reads a row, so a poor estimate costs time and changes no row.
"""

from dataclasses import dataclass
from enum import Enum
from math import expm1

# Positions pass through the driver and into the query plan, so their number is limited.
MAX_POSITIONS = 100_000
# Rows read on the driver pass through its heap, so a larger sample is left to the executors.
DRIVER_BYTES = 32 * 2**20
# Python's lock keeps more threads than this from helping on the driver.
DRIVER_THREADS = 4
# How many files one core reads at a time from an object store, where it mostly waits.
REMOTE_THREADS = 8

# To decode a value, in Arrow and in Spark.
_ARROW_VALUE, _SPARK_VALUE = 2e-9, 4e-9
# Past this many fields Spark generates no code for a scan, which then takes this much longer.
CODEGEN_FIELDS, WITHOUT_CODEGEN = 100, 10
# To read and decompress a byte. For an object store, these two are assumed and not measured.
_BYTE, _REMOTE_BYTE, _REQUEST = 2e-9, 1e-8, 0.025 / REMOTE_THREADS
# To open one column of one row group.
_CHUNK = 5e-4
# To hand a fetched value to Spark, and to track a fetched row's position.
_HANDED_VALUE, _POSITION = 1e-7, 5e-6
# For Spark to number a row that it scans.
_ROW_INDEX = 4e-9
# These take as long on any number of cores: the jobs around a fetch, and starting Python workers.
_JOBS, _WORKERS = 0.25, 1.0


class Route(Enum):
    DRIVER = "threads of the driver"
    EXECUTORS = "Python workers on the executors"


@dataclass(frozen=True)
class Layout:
    """How the columns to be fetched are stored."""

    rows: float
    # Flat columns, once nested ones are taken apart.
    leaves: int
    # Of one row, in the files.
    row_bytes: float
    group_rows: int
    # A row group without an offset index counts as one page.
    page_rows: float
    remote: bool = False

    def share_read(self, n: int) -> float:
        """The share of the pages that hold one of n random rows."""
        return self._share_hit(n, self.page_rows)

    def fits_driver(self, n: int) -> bool:
        # A row is guessed to take four times as much room in memory as in its file. If it takes
        # more, the driver stops at its limit and leaves the rest to Spark.
        return 4 * self.row_bytes * min(n, self.rows) <= DRIVER_BYTES

    def routes(self, n: int, cores: int) -> dict[Route, float]:
        """The ways to fetch n rows and the seconds that each takes, with the quickest first."""
        chunks = self._share_hit(n, self.group_rows) * self.rows / self.group_rows * self.leaves
        work = self.share_read(n) * self._decoding(_ARROW_VALUE) + chunks * _CHUNK
        if self.remote:
            pages = self.share_read(n) * self.rows / self.page_rows * self.leaves
            work += (chunks + pages * (1 - self.share_read(n))) * _REQUEST
        handing = min(n, self.rows) * (self.leaves * _HANDED_VALUE + _POSITION)
        seconds = {Route.EXECUTORS: _WORKERS + work / cores + handing}
        if self.fits_driver(n):
            seconds[Route.DRIVER] = work / min(cores, DRIVER_THREADS) + handing
        return dict(sorted(seconds.items(), key=lambda item: item[1]))

    def spared(self, cores: int) -> float:
        """The seconds that a sample gains if Spark leaves these columns out of its scan."""
        value = _SPARK_VALUE * (WITHOUT_CODEGEN if self.leaves > CODEGEN_FIELDS else 1)
        return (self._decoding(value) - self.rows * _ROW_INDEX) / cores - _JOBS

    def _decoding(self, value: float) -> float:
        byte = _REMOTE_BYTE if self.remote else _BYTE
        return self.rows * (self.leaves * value + self.row_bytes * byte)

    def _share_hit(self, n: int, piece_rows: float) -> float:
        return -expm1(-n * piece_rows / max(self.rows, 1))
