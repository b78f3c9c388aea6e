"""Turns any failure into one message and an exit code, and any warning into one line."""

import re
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click

# Remedies that the library words for Python.
_REWORDED = {
    "replace=True": "--replace",
    "output_col=": "--output-col ",
    "inclusion_col=": "--inclusion-col ",
    "pass a Spark DataFrame; drop": "drop",
    "create one with SampleStore(...)": "create one with store update -n",
    "use SampleStore.open to adopt its settings": "leave out -n and the other settings",
    "is a dict of groups, but by is missing": "lists groups, but --by is missing",
}
_MISSING_SOURCE = {
    "DATA_SOURCE_NOT_FOUND",
    "AVRO_DATA_SOURCE_NOT_ENABLED",
    "_LEGACY_ERROR_TEMP_1139",
}
_NANOSECONDS = (
    "Spark cannot read Parquet's nanosecond timestamps; save the input with "
    "coerce_timestamps='us' in pandas or PyArrow, or read them as integers with "
    "--conf spark.sql.legacy.parquet.nanosAsLong=true"
)


_MAX_NOTES = 10


class Note(RuntimeWarning):
    """What was assumed about an input."""


def note(text: str) -> None:
    warnings.warn(text, Note, stacklevel=1)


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
        for python, command in _REWORDED.items():
            message = message.replace(python, command)
        raise click.ClickException(message) from None


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Show each warning once, after the work, and without Python's file name and line."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    shown = (w for w in caught if issubclass(w.category, UserWarning | RuntimeWarning))
    kinds = {printable(str(warning.message)): warning.category for warning in shown}
    notes = [text for text, kind in kinds.items() if kind is Note]
    if len(notes) > _MAX_NOTES:
        notes[_MAX_NOTES:] = [f"and {len(notes) - _MAX_NOTES:,} more of these"]
    for text in notes:
        click.echo(f"Note: {text}", err=True)
    for text in (text for text, kind in kinds.items() if kind is not Note):
        click.echo(f"Warning: {text}", err=True)


def printable(text: str) -> str:
    """Spell out control characters, so that text from a file cannot drive the terminal."""
    text = re.sub(r"\S*/(?=standard input)", "", text)  # the name under which a pipe is saved
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def _cause(error: Exception) -> str:
    # These are imported late, so that `--help` need not load PySpark.
    from spark_reservoir.parquet.table_formats import TableFormatError

    if isinstance(error, TableFormatError):
        return f"{error.problem}; give its top folder with --format {error.source}"
    if "pyspark" not in sys.modules:
        return (str(error) or type(error).__name__).splitlines()[0]
    from spark_reservoir.spark.errors import conditions, root_cause, unreadable_file

    # Spark 3.5 only numbers some of these conditions, but it gives their values the same names.
    values = {key: value for found in conditions(error).values() for key, value in found.items()}
    if "NANOS" in values.get("parquetType", ""):
        return _NANOSECONDS
    if "provider" in values and _MISSING_SOURCE & conditions(error).keys():
        return (
            f"Spark has no reader for the format {values['provider']!r}; check its spelling, or "
            "add its jar with --conf spark.jars=PATH or --conf spark.jars.packages=COORDINATES"
        )
    if not type(error).__module__.startswith(("py4j", "pyspark")):
        return (str(error) or type(error).__name__).splitlines()[0]
    cause = values.get("errorMessage") or root_cause(error)
    if cause.startswith("spark-reservoir: "):  # which our own queries raise
        return cause.removeprefix("spark-reservoir: ")
    if "native zStandard library" in cause:  # Hadoop's own error, which has no condition
        return "this Spark cannot read zstd; unpack the input first"
    if "charset" in values or "UnsupportedCharsetException" in str(error):
        return (
            "Spark's reader does not know this encoding; use Java's name in --option encoding=NAME"
        )
    file = unreadable_file(error) or values.get("path")
    if file and file.lower().endswith((".parquet", ".pq", ".orc")) and unreadable_file(error):
        return f"{file} is corrupt or unreadable ({cause}); restore it, or move it away"
    where = f" in {file}" if file and file not in cause else ""
    return f"Spark failed{where}: {cause} (--verbose shows more)"
