"""What a DataFrame's plan says about reading it twice.

Spark has no public way to ask, so this reads the text of `explain`. Whatever it does not recognise,
or could not see whole, counts as costly and changeable. That picks a slower plan, not a wrong one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import DataFrame

from spark_reservoir.spark import functions
from spark_reservoir.spark.session import explain, explain_whole

# Spark's default size for one partition of a file.
_PARTITION_BYTES = 128 * 2**20
# A guess for a source of unknown size, such as an RDD.
_UNKNOWN_PARTITIONS = 200
_UNITS = {"B": 0, "KiB": 10, "MiB": 20, "GiB": 30, "TiB": 40, "PiB": 50, "EiB": 60}

_KEEPS_ORDER = re.compile(
    r"(AdaptiveSparkPlan|ColumnarToRow|Project|Filter|Union|Generate|Range|LocalTableScan"
    r"|Scan OneRowRelation|InMemoryTableScan|Scan In-memory table)\b"
    # These indexes list their files once. A table format's may see a new snapshot in each job.
    r"|FileScan .* Location: (InMemory|Catalog)FileIndex"
)
_KEEPS_ROWS = re.compile(r"(Sort|Coalesce|\w*Exchange|\w+Join)\b")
_ROW_BY_ROW = re.compile(r"(AdaptiveSparkPlan|ColumnarToRow|Project|Filter)\b")
_SOURCE = re.compile(r"FileScan|LocalTableScan")
_PARSES_TEXT = re.compile(r"FileScan (?!parquet|orc)")
_CACHE = re.compile(r"InMemoryTableScan|Scan In-memory table")
_CATALOG_TABLE = re.compile(r"FileScan \w+ [^\[]")
_CUT_SHORT = re.compile(r"\d+ more (fields|characters)|Truncated plan")


@dataclass(frozen=True)
class Lineage:
    """Facts about the columns of `rows`. Pass only those that decide which rows are drawn."""

    rows: DataFrame

    @cached_property
    def same_rows(self) -> bool:
        """Every evaluation gives the same rows, in some order, while its files stay the same."""
        if not all(_KEEPS_ORDER.match(step) or _KEEPS_ROWS.match(step) for step in self._steps):
            return False
        if self.parses_text or "StorageLevel(memory" in self._text:  # that cache can be lost
            return False
        text = explain_whole(self.rows, "extended").partition("== Analyzed Logical Plan ==\n")[2]
        analysed = text.partition("== Optimized Logical Plan ==")[0].partition("\n")[2]
        physical = text.rpartition("== Physical Plan ==")[2]
        if not analysed or _CUT_SHORT.search(text):
            return False
        # The optimiser turns a clock into a constant, so only the analysed plan still shows it.
        if functions.names_a_relative_time(analysed):
            return False
        computed = (step for step in _physical_steps(physical) if not _SOURCE.match(step))
        called = set(functions.calls(analysed))
        if "LocalRelation" not in analysed:  # on local rows, it evaluates every function
            called -= functions.NEVER_FOLDED
        return called.union(*map(functions.calls, computed)) <= functions.STEADY

    @cached_property
    def same_order(self) -> bool:
        """Every evaluation gives the same rows in the same places, while the cores stay too."""
        # Spark reads buckets, and unites partitioned caches, in ways that suit each query.
        unites = any(step.startswith("Union") for step in self._steps)
        varies = (unites and self.reads_cache) or "Bucketed: " in self._text
        return self._is_scan and not varies and self.same_rows

    @cached_property
    def reads_catalog(self) -> bool:
        """It reads a catalog's table, whose files are listed anew for each query."""
        return any(map(_CATALOG_TABLE.match, self._steps))

    @cached_property
    def reads_cache(self) -> bool:
        """It reads a cache, which Spark fills anew after a write to its source."""
        return any(map(_CACHE.match, self._steps))

    @cached_property
    def parses_text(self) -> bool:
        """It reads CSV, JSON or the like, where the columns read decide what is malformed."""
        return any(map(_PARSES_TEXT.match, self._steps))

    @cached_property
    def cheap(self) -> bool:
        """Reading these columns costs much less than reading whole rows."""
        return self._is_scan and not self.parses_text

    @cached_property
    def is_one_parquet_scan(self) -> bool:
        sources = [step for step in self._steps if not _ROW_BY_ROW.match(step)]
        return len(sources) == 1 and sources[0].startswith("FileScan parquet")

    def reads_column(self, name: str) -> bool:
        """Whether a scan of files lists a column of this name."""
        scans = (step.partition("] Batched: ")[0] for step in self._steps if _SOURCE.match(step))
        return any(f"[{name}#" in scan or f",{name}#" in scan for scan in scans)

    @cached_property
    def bytes(self) -> float:
        """Spark's largest estimate for any step. Where it has none, that is 8 EiB."""
        sizes = re.findall(r"sizeInBytes=([\d.E+]+) (\w+)", self._text)
        return max((float(n) * 2.0 ** _UNITS.get(unit, 60) for n, unit in sizes), default=2.0**63)

    @cached_property
    def partitions(self) -> float:
        """A rough count, from the sizes of the files and any count that the plan states."""
        files = re.findall(r"Relation(?:V2)?\b.*sizeInBytes=([\d.]+) ([GTP]iB)", self._text)
        stated = re.findall(r"(?:splits=|artitioning\((?:[^\n]*, )?)(\d+)\)", self._text)
        from_files = sum(float(n) * 2.0 ** _UNITS[unit] for n, unit in files) / _PARTITION_BYTES
        unknown = _UNKNOWN_PARTITIONS if "sizeInBytes=8.0 EiB" in self._text else 1
        return max(unknown, from_files, *map(int, stated))

    @cached_property
    def _is_scan(self) -> bool:
        return all(map(_KEEPS_ORDER.match, self._steps))

    @cached_property
    def _text(self) -> str:
        return explain(self.rows, "cost")

    @cached_property
    def _steps(self) -> list[str]:
        return list(_physical_steps(self._text.rpartition("== Physical Plan ==")[2]))


def _physical_steps(plan: str) -> Iterator[str]:
    """One line per operator, leaving out whatever filled a cache."""
    cache_depth = None
    for line in filter(str.strip, plan.splitlines()):
        step = line.lstrip(" :+-")
        depth = len(line) - len(step)
        if cache_depth is None or depth <= cache_depth:
            step = re.sub(r"^\*(\(\d+\) )?", "", step)
            cache_depth = depth if _CACHE.match(step) else None
            yield step
