"""Deleting rows: reading the caller's condition, and leaving no copy of them in any file."""

import re
from contextlib import suppress
from urllib.parse import unquote

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_reservoir.core.checks import describe, is_column
from spark_reservoir.spark.columns import extended, helper
from spark_reservoir.spark.errors import SPARK_ERRORS, conditions
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.session import explain
from spark_reservoir.store.clearing import clear_attempt
from spark_reservoir.store.folder import Folder, Version
from spark_reservoir.store.listing import Attempt, Listing
from spark_reservoir.store.schema import THRESHOLD_OF, without_keys

DOOMED, _TEST = helper("doomed"), helper("condition")


def check_condition(condition: object) -> None:
    if not isinstance(condition, str) and not is_column(condition):
        raise TypeError(
            f"condition must be SQL text or a Column, got {describe(condition)}; "
            "use one such as F.col('customer') == 7"
        )


def marked(rows: DataFrame, condition: Column | str, pins: Pins) -> tuple[DataFrame, int]:
    """Rows of format 2 with DOOMED, and how many are. Null counts as false."""
    test = _read(without_keys(rows), condition).eqNullSafe(True)
    # A window in the condition must not see the thresholds.
    own = extended(rows.where(f"{THRESHOLD_OF} IS NULL"), {DOOMED: test})
    thresholds = extended(rows.where(f"{THRESHOLD_OF} IS NOT NULL"), {DOOMED: "false"})
    try:
        both = pins.pin(own.union(thresholds), read_next=True)
        return both, both.where(DOOMED).count()
    except SPARK_ERRORS as error:
        if (values := conditions(error).get("CAST_INVALID_INPUT")) is None:
            raise
        raise ValueError(
            f"the condition {condition!r} reads the text {values.get('expression')} as another "
            "type; put quotes around a value that is compared with text, as in id = '7'"
        ) from None


def check_parses(spark: SparkSession, condition: Column | str) -> None:
    """All that can be checked before a store has columns."""
    try:
        _ = spark.range(0).select(_column(condition)).schema
    except AnalysisException as error:
        if isinstance(error, ParseException):
            raise _unreadable(error, []) from None


def _column(condition: Column | str) -> Column:
    return F.expr(condition) if isinstance(condition, str) else condition


def _unreadable(error: Exception, names: list[str]) -> ValueError:
    return ValueError(
        f"the condition cannot be read ({str(error).strip().splitlines()[0]}); write it as a "
        f"test of the store's columns, by their names: {', '.join(names[:30]) or 'none yet'}"
    )


def _read(shown: DataFrame, condition: Column | str) -> Column:
    try:
        column = _column(condition)
        # A filter would also find the columns that were dropped, and a select does not.
        kind = shown.select("*", column).dtypes[-1][1]
    except AnalysisException as error:
        raise _unreadable(error, shown.columns) from None
    if kind != "boolean":
        raise ValueError(f"the condition is a {kind}, not true or false; compare it with a value")
    # In Spark's SQL, "name" = 'x' compares two texts. Deleting nothing would look like success.
    remedy = (
        "put single quotes only around values, as in name = 'x', and backticks around odd names"
    )
    text = condition.lower() if isinstance(condition, str) else ""
    for name in (name for name in shown.columns if f'"{name.lower()}"' in text):
        raise ValueError(f'in the condition, "{name}" is text and names no column; {remedy}')
    plan = explain(shown.select(column.alias(_TEST)), "extended").partition("== Analyzed")[2]
    # A plan shows a column as name#1.
    if not re.search(r"#\d", plan.partition(f" AS {_TEST}#")[0]):
        raise ValueError(f"the condition {condition!r} names no column; {remedy}")
    return column


def purge(folder: Folder, ours: Version) -> None:
    """Remove every file that is older than this version, or raise and name one that stays."""
    files = folder.files
    while True:
        listing, unfinished = files.listing(), files.unfinished()
        newest = max([*listing.attempts, *unfinished], default=ours.attempt)
        if not listing.committed or listing.committed[-1].version > ours.attempt.version:
            if any(attempt.version == ours.attempt.version + 1 for attempt in unfinished):
                raise folder.conflict()  # those files may be built on this version's rival
            break  # whatever is built from now on stands on this version
        if newest.version <= ours.attempt.version:
            break
        # Those files may be a live writer's, so they can go only once their version is won.
        ours = folder.commit_again(ours)

    def is_older(attempt: Attempt) -> bool:
        return attempt.version <= ours.attempt.version and attempt != ours.attempt

    old = sorted(filter(is_older, {*listing.attempts, *unfinished}))
    # A failure stops the rest, as commits rely on that order. The check below names what stays.
    with suppress(Exception):
        for attempt in old:
            clear_attempt(files, listing, listing.find(attempt))
            for hidden in unfinished.get(attempt, ()):
                files.delete(hidden)
    if old:
        listing, unfinished = files.listing(), files.unfinished()
    left = [file for attempt in filter(is_older, listing.attempts) for file in attempt.files]
    left += [path for attempt in filter(is_older, unfinished) for path in unfinished[attempt]]
    _check_gone(files.path, [f"{files.path}/{file}" for file in left], listing)


def _check_gone(path: str, left: list[str], listing: Listing) -> None:
    left += [unquote(uri) for uri in listing.foreign if ".parquet" in uri.rpartition("/")[2]]
    if left:
        more = f" and {len(left) - 1} more" * (len(left) > 1)
        raise OSError(
            f"the rows are gone from the store at {path}, but {left[0]}{more} may still hold them; "
            "the store cannot delete that or did not write it, so remove it and delete again"
        )
