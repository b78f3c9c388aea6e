"""What a DataFrame's plan says about reading it twice.

Spark has no public way to ask, so this reads the text of `explain`. Whatever it does not recognise
counts as costly and changeable, which picks a slower plan and never a wrong one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.spark.session import explain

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
_PARSES_TEXT = re.compile(r"FileScan (?!parquet|orc)")
_CACHE = re.compile(r"InMemoryTableScan|Scan In-memory table")

_CHANGEABLE_CALLS = {
    *("rand", "randn", "random", "randstr", "uniform", "uuid", "shuffle", "udf"),
    *("monotonically_increasing_id", "spark_partition_id", "java_method", "reflect", "try_reflect"),
    *("aes_encrypt", "input_file_block_start", "input_file_block_length"),
}
_STEADY_CALLS = {
    *(name.lower() for name in dir(F)),
    *("cast", "try_cast", "staticinvoke", "static_invoke", "invoke", "atleastnnonnulls"),
    *("knownfloatingpointnormalized", "normalizenanandzero", "knownnotnull", "gettimestamp"),
    *("hashpartitioning", "rangepartitioning", "roundrobinpartitioning", "some", "list"),
    *("hashedrelationbroadcastmode", "arraybuffer", "checkoverflow", "decimal"),
} - _CHANGEABLE_CALLS
_CLOCK = re.compile(r"\b(current_(date|time)\w*|curdate|now|localtimestamp|unix_timestamp)\(")


@dataclass(frozen=True)
class Lineage:
    """Facts about the columns of `rows`. Pass only those that decide which rows are drawn."""

    rows: DataFrame
    pinned: bool = False

    @cached_property
    def same_rows(self) -> bool:
        """Every evaluation gives the same rows, in some order."""
        return self.pinned or (
            all(_KEEPS_ORDER.match(step) or _KEEPS_ROWS.match(step) for step in self._steps)
            and not self.parses_text
            and all(map(_is_steady, self._steps))
            and "StorageLevel(memory" not in self._text  # such a cache may be recomputed
            and not _CLOCK.search(explain(self.rows, "extended"))
        )

    @cached_property
    def same_order(self) -> bool:
        """Every evaluation gives the same rows, in the same places."""
        # Spark reads buckets, and unites partitioned caches, in ways that suit each query.
        unites = any(step.startswith("Union") for step in self._steps)
        unites_caches = unites and any(map(_CACHE.match, self._steps))
        varies = unites_caches or "Bucketed: " in self._text
        return self.pinned or (self._is_scan and not varies and self.same_rows)

    @cached_property
    def parses_text(self) -> bool:
        """It reads CSV, JSON or the like, where the columns read decide what is malformed."""
        return any(map(_PARSES_TEXT.match, self._steps))

    @cached_property
    def cheap(self) -> bool:
        """Reading these columns costs much less than reading whole rows."""
        return not self.pinned and self._is_scan and not self.parses_text

    @cached_property
    def is_one_parquet_scan(self) -> bool:
        sources = [step for step in self._steps if not _ROW_BY_ROW.match(step)]
        return len(sources) == 1 and sources[0].startswith("FileScan parquet")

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


def _is_steady(step: str) -> bool:
    if step.startswith(("FileScan", "LocalTableScan")):
        return True
    calls = {name.lower() for name in re.findall(r"(\w+)\(", step)}
    return calls <= _STEADY_CALLS and "more fields" not in step
