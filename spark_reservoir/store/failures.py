"""A store's errors, and Spark's failures put into words that name a remedy."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

from spark_reservoir.spark.errors import conditions

# Spark has these conditions for columns that it can compute and cannot write as Parquet.
_UNSTORABLE = (
    "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
    "UNSUPPORTED_TIME_TYPE",
    "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE",
    "COLUMN_ALREADY_EXISTS",
)
# Spark has no condition for these. They are the words of the operating system or of Hadoop.
_NO_SPACE = re.compile(
    "No space left on device|Disk quota exceeded|not enough space on the disk"
    "|QuotaExceededException|could only be written to 0 of"
)
_NO_FOLDER = re.compile("Mkdirs failed to create|ParentNotDirectoryException")


class WriteConflict(RuntimeError):
    """Another writer changed the store during an update."""


def damaged(path: str, cause: str) -> ValueError:
    return ValueError(
        f"the store at {path} is damaged: {cause}; restore it from a copy, or start one elsewhere"
    )


@contextmanager
def unstorable_rows_named() -> Iterator[None]:
    """Around a write, turn Spark's refusal of a column or a value into a ValueError."""
    try:
        yield
    except Exception as error:
        if conditions(error).keys() & _UNSTORABLE:
            raise ValueError(
                f"a store holds Parquet, which Spark refuses: {str(error).splitlines()[0]}; "
                "cast that column to string, or drop it"
            ) from None
        # This condition belongs to a task's failure, which reaches Python only as text.
        if "WRITE_ANCIENT_DATETIME" in _trace(error):
            raise ValueError(
                "the batch has a date before 1582 or a time before 1900, which this Spark refuses "
                "to write; set spark.sql.parquet.datetimeRebaseModeInWrite and "
                "spark.sql.parquet.int96RebaseModeInWrite to CORRECTED"
            ) from None
        raise


@contextmanager
def disk_failures_named(path: str) -> Iterator[None]:
    """Turn a full or unwritable disk into an OSError, at whichever step Spark met it."""
    try:
        yield
    except Exception as error:
        trace = _trace(error)
        if found := _NO_SPACE.search(trace):
            raise OSError(
                errno.ENOSPC,
                f"a disk is full ({found[0]}), and the store at {path} has lost nothing; "
                "free some space there or in spark.local.dir, and run this again",
            ) from None
        if _NO_FOLDER.search(trace):
            raise OSError(
                f"Spark cannot create a folder for the store at {path}, which has lost nothing; "
                "check that its disk has space and that you may write there, and run this again"
            ) from None
        raise


def _trace(error: BaseException) -> str:
    """The text of an error and its causes. A Connect error may keep the JVM's causes apart."""
    remote = error.getStackTrace() if hasattr(error, "getStackTrace") else ""
    cause = "" if error.__cause__ is None else _trace(error.__cause__)
    return f"{error}\n{remote}\n{cause}"
