"""Reads the rows at given positions in Parquet files, and fails if a file has changed."""

import re
import warnings
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_reservoir.parquet import readers
from spark_reservoir.parquet.costs import Route
from spark_reservoir.parquet.footers import read_stamps
from spark_reservoir.parquet.page_index import DamagedError
from spark_reservoir.parquet.readers import LABEL, Job, Outcome
from spark_reservoir.parquet.storage import Stamp
from spark_reservoir.parquet.stored import StoredColumns
from spark_reservoir.spark.columns import extended, helper, sql_safe_names
from spark_reservoir.spark.errors import SPARK_ERRORS, root_cause, was_cancelled
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.sql import literal_table

# inputFiles() says file:///a where _metadata says file:/a.
_SLASHES = r"^([^:/]+:)/+"
_FILE, _INDEX, _ORDER = helper("file"), helper("index"), helper("order")

# A session whose executors lack PyArrow, or cannot open the files, pays only once to find that out.
# Python's own errors reach the driver as text.
_MISSING_SOFTWARE = re.compile("ModuleNotFoundError|ImportError|Cannot run program|PYTHON_VERSION")
_failed_routes: WeakKeyDictionary[SparkSession, set[Route]] = WeakKeyDictionary()


class FileChangedError(RuntimeError):
    def __init__(self, uri: str, now: Stamp | None) -> None:
        super().__init__(uri, now)
        self.now = now

    def __str__(self) -> str:
        return f"{self.args[0]} changed while it was being sampled; run again"


class MiscountError(DamagedError):
    """Spark found no row, or several, at a position."""


@dataclass(frozen=True)
class Reader:
    """Arrow's part in a fetch."""

    columns: StoredColumns
    route: Route
    cores: int
    seconds: float

    @classmethod
    def quickest(
        cls, spark: SparkSession, columns: StoredColumns, n: int, cores: int
    ) -> "Reader | None":
        for route, seconds in columns.layout.routes(n, cores).items():
            if route not in _failed_routes.get(spark, ()):
                return cls(columns, route, cores, seconds)
        return None

    def read(self, df: DataFrame, files: list[Job], pins: Pins) -> Outcome:
        read = readers.read_on_driver if self.route is Route.DRIVER else readers.read_on_executors
        try:
            outcome = read(df, self.columns, files, self.cores, pins)
            lasting = {file.uri for file in files} == outcome.failures.keys()
        except SPARK_ERRORS as error:
            if was_cancelled(error):
                raise
            outcome = Outcome(left=files, failures={self.route.value: root_cause(error)})
            lasting = bool(_MISSING_SOFTWARE.search(str(error)))
        if lasting and self.route is Route.EXECUTORS:
            _failed_routes.setdefault(df.sparkSession, set()).add(self.route)
        return outcome


@dataclass(frozen=True)
class Fetched:
    """Some columns of the wanted rows, named by their places, and LABEL."""

    rows: DataFrame
    # Whether the driver has held all of them, so that it can broadcast them.
    small: bool = False

    def joined(self, df: DataFrame, others: DataFrame, added: Collection[str]) -> DataFrame:
        """The columns of `df` and then the helpers `added`, in the order of the rows `others`."""
        if self.small:
            rows = others.join(self.rows.hint("broadcast"), LABEL)
        else:
            others = extended(others, {_ORDER: "monotonically_increasing_id()"})
            rows = others.join(self.rows.hint("merge"), LABEL).orderBy(_ORDER)
        # A union keeps its first side's columns, so the caller's df["x"] still names one of them.
        columns = df.limit(0).crossJoin(others.selectExpr(*added).limit(0))
        return columns.union(rows.selectExpr(*sql_safe_names(df), *added))


def read_positions(df: DataFrame, files: list[Job], reader: Reader | None, pins: Pins) -> Fetched:
    """Read the wanted rows of `df`. Spark reads whatever `reader` leaves."""
    outcome = reader.read(df, files, pins) if reader else Outcome(left=files)
    if reader and outcome.rows is not None and not outcome.left:
        return Fetched(outcome.rows, small=reader.route is Route.DRIVER)
    try:
        for uri, damage in outcome.damage.items():
            raise DamagedError.naming(uri, damage)
        rest = pins.pin(_filtered_scan(df, outcome.left))
        _check_complete(rest, outcome.left)
    finally:
        # A file that changes can look damaged in any way, so that error replaces all others.
        _check_unchanged(df.sparkSession, outcome.left)
    if outcome.failures:
        where, why = next(iter(outcome.failures.items()))
        warnings.warn(f"Arrow failed on {where}, so Spark read the rows: {why}", RuntimeWarning, 2)
    return Fetched(rest if outcome.rows is None else outcome.rows.union(rest))


def file_of_row() -> Column:
    """Each row's file, spelled as `spelled` does."""
    return F.regexp_replace("_metadata.file_path", _SLASHES, "$1/")


def spelled(uri: str) -> str:
    return re.sub(_SLASHES, r"\1/", uri)


def _check_unchanged(spark: SparkSession, files: list[Job]) -> None:
    before = {file.uri: file.stamp for file in files}
    for uri, now in zip(before, read_stamps(spark, list(before)), strict=True):
        if now != before[uri]:
            raise FileChangedError(uri, now)


def _check_complete(rows: DataFrame, files: list[Job]) -> None:
    if rows.count() != sum(len(file.labels) for file in files):
        found = Counter(label for (label,) in rows.select(LABEL).collect())
        uri = next(file.uri for file in files if any(found[label] != 1 for label in file.labels))
        raise MiscountError.naming(uri, "its rows are not those that its footer counts")


def _filtered_scan(df: DataFrame, files: list[Job]) -> DataFrame:
    picks = [
        (name, *pick)
        for file in files
        for name in [spelled(file.uri)]
        for pick in zip(file.positions, file.labels, strict=True)
    ]
    table = literal_table(df.sparkSession, picks, {_FILE: "string", _INDEX: "long", LABEL: "long"})
    # The test of the file's name lets Spark skip whole files. It is slow on each row, so the test
    # of the position comes first and rules out nearly all rows.
    indices = ", ".join(map(str, sorted({position for _, position, _ in picks})))
    in_files = file_of_row().isin(*{name for name, _, _ in picks})
    rows = df.where(F.expr(f"_metadata.row_index IN ({indices})") & in_files)
    place = {_FILE: file_of_row(), _INDEX: F.col("_metadata.row_index")}
    lookup = Lookup(table, list(place), len(picks), has_null=False)
    return lookup.attach(extended(rows, place), [LABEL]).drop(*place)
