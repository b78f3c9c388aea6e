"""Deleting rows: reading the caller's condition, and leaving no copy of them in any file."""

import re
from contextlib import suppress
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.checks import describe, is_column
from spark_reservoir.spark.columns import helper
from spark_reservoir.spark.session import explain
from spark_reservoir.store.clearing import clear_attempt
from spark_reservoir.store.folder import Folder, Version
from spark_reservoir.store.listing import Attempt, Listing
from spark_reservoir.store.schema import THRESHOLD_OF, without_keys

_TEST = helper("condition")


def check_condition(condition: object) -> None:
    if not isinstance(condition, str) and not is_column(condition):
        raise TypeError(
            f"condition must be SQL text or a Column, got {describe(condition)}; "
            "use one such as F.col('customer') == 7"
        )


def matching(rows: DataFrame, condition: Column | str) -> Column:
    """Whether a row of format 2 is to go. A threshold never is, nor is a row that gives null."""
    shown = without_keys(rows)
    try:
        column = F.expr(condition) if isinstance(condition, str) else condition
        # A filter would also find the columns that were dropped, and a select does not.
        kind = shown.select("*", column).dtypes[-1][1]
    except AnalysisException as error:
        raise ValueError(
            f"the condition cannot be read ({str(error).strip().splitlines()[0]}); write it as a "
            f"test of the store's columns, by their names: {', '.join(shown.columns[:30])}"
        ) from None
    if kind != "boolean":
        raise ValueError(f"the condition is a {kind}, not true or false; compare it with a value")
    plan = explain(shown.select(column.alias(_TEST)), "extended").partition("== Analyzed")[2]
    if not re.search(r"#\d", plan.partition(f" AS {_TEST}#")[0]):  # a plan shows a column as name#1
        # In SQL, 'name' = 'x' compares two texts. Deleting nothing would look like success.
        raise ValueError(
            f"the condition {condition!r} names no column; put quotes only around values, as in "
            "name = 'x', and backticks around odd names"
        )
    return F.when(F.col(THRESHOLD_OF).isNull(), column.eqNullSafe(True)).otherwise(False)


def purge(folder: Folder, ours: Version) -> None:
    """Remove every file that is older than this version, or raise and name one that stays."""
    files = folder.files
    while True:
        listing, unfinished = files.listing(), files.unfinished()
        newest = max([*listing.attempts, *unfinished], default=ours.attempt)
        if not listing.committed or listing.committed[-1].version > ours.attempt.version:
            break  # whatever is built from now on stands on this version
        if newest.version <= ours.attempt.version:
            break
        # Those files may be a live writer's, so they can go only once their version is won.
        ours = folder.commit_again(ours)

    def is_older(attempt: Attempt) -> bool:
        return attempt.version <= ours.attempt.version and attempt != ours.attempt

    old = sorted(filter(is_older, {*listing.attempts, *unfinished}))
    for attempt in old:
        with suppress(Exception):  # the check below names whatever stays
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
