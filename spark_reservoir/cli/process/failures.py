"""Turns any failure into one message and an exit code."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import click

# Remedies that the library words for Python.
_REWORDED = {
    "replace=True": "--replace",
    "create one with SampleStore(...)": "create one with store update -n",
    "use SampleStore.open to adopt its settings": "leave out -n and the other settings",
    "is a dict of groups, but by is missing": "lists groups, but --by is missing",
    "use sample(spark.read.format(": "use --format, or sample(spark.read.format(",
}
_NANOSECONDS = (
    "Spark cannot read Parquet's nanosecond timestamps; save the input with "
    "coerce_timestamps='us' in pandas or PyArrow, or read them as integers with "
    "--conf spark.sql.legacy.parquet.nanosAsLong=true"
)


@contextmanager
def explained(verbose: bool) -> Iterator[None]:
    """An error from the JVM can be read only while the JVM is still running."""
    try:
        yield
    except (BrokenPipeError, click.ClickException):
        raise
    except Exception as error:
        if verbose:
            raise click.ClickException(traceback.format_exc()) from None
        message = printable(_cause(error))
        message = _NANOSECONDS if "TIMESTAMP(NANOS" in message else message
        for python, command in _REWORDED.items():
            message = message.replace(python, command)
        raise click.ClickException(message) from None


def printable(text: str) -> str:
    """Spell out control characters, so that text from a file cannot drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _cause(error: Exception) -> str:
    text = str(error) or type(error).__name__
    if not type(error).__module__.startswith(("py4j", "pyspark")):
        return text.splitlines()[0]
    if raised := re.search(
        r"(?:USER_RAISED_EXCEPTION\]|RuntimeException:) (spark-reservoir: .*)", text
    ):
        return re.sub(r"^spark-reservoir: | SQLSTATE: \w+$", "", raised[1])
    # The last cause says what went wrong, and Spark's wrapper says in which file.
    causes = re.findall(r"^(?::|Caused by:) [\w.$]+: (.*)", text, re.MULTILINE)
    cause = causes[-1] if causes else text.splitlines()[0]
    file = re.search(r"(?:reading|footer for) file:? (\S+)", text)
    where = f" in {file[1].rstrip('.')}" if file and file[1] not in cause else ""
    return f"Spark failed{where}: {cause[:400]} (--verbose shows more)"
