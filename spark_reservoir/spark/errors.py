"""Reads Spark's errors by their conditions, which stay the same when their wording changes."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from pyspark.errors import PySparkException

try:
    from py4j.protocol import Py4JError, Py4JJavaError
except ImportError:  # the client for Spark Connect alone comes without Py4J
    Py4JError = Py4JJavaError = PySparkException

SPARK_ERRORS = (Py4JJavaError, PySparkException)

# The last two are Spark 3.5's.
_UNREADABLE = (
    "FAILED_READ_FILE.NO_HINT",
    "FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER",
    "CANNOT_READ_FILE_FOOTER",
    "_LEGACY_ERROR_TEMP_2064",
)


def conditions(error: BaseException | None) -> dict[str, dict[str, str]]:
    """The condition of an error and of each of its causes, with the values in its message."""
    if error is None:
        return {}
    found = conditions(error.__cause__)
    thrown: Any = getattr(error, "java_exception", None) or getattr(error, "_origin", None)
    if thrown is None and hasattr(error, "getCondition"):  # Connect has no JVM to ask
        remote: Any = error
        found[remote.getCondition() or ""] = remote.getMessageParameters() or {}
    with suppress(Py4JError, OSError):  # the JVM may have gone
        while thrown is not None:
            if "getErrorClass" in dir(thrown):
                found[thrown.getErrorClass() or ""] = dict(thrown.getMessageParameters())
            thrown = thrown.getCause()
    return found


def root_cause(error: BaseException) -> str:
    """The message of the last cause, which says what went wrong where the others say in what."""
    text = str(error) or type(error).__name__
    causes = re.findall(r"^(?::|Caused by:) [\w.$]+: (.*)", text, re.MULTILINE)
    return (causes[-1] if causes else text.splitlines()[0])[:400]


def unreadable_file(error: BaseException) -> str | None:
    """The file that Spark could not read, if that is what the error is about."""
    for condition, values in conditions(error).items():
        if condition in _UNREADABLE and (file := values.get("path") or values.get("file")):
            return unquote(file)
    # During a scan, Spark 3.5 passes on Parquet's own error, which has no condition.
    named = re.search(r"(\w+:/.*?) is not a Parquet file", str(error))
    return named[1] if named else None


def was_cancelled(error: BaseException) -> bool:
    # Spark 3.5 gives a cancelled job no condition.
    return "SPARK_JOB_CANCELLED" in conditions(error) or "cancelled" in root_cause(error)
