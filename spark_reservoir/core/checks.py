"""Argument checks whose errors name the argument, the value and the remedy."""

import operator
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any


def describe(value: object) -> str:
    """Show a value in an error message, by its type alone if it is not a short scalar."""
    if value is None or isinstance(value, str | Real | Decimal):
        return f"{value!r:.80}"
    kind = type(value)
    return f"a {kind.__module__}.{kind.__qualname__}".replace("builtins.", "")


def is_column(value: object) -> bool:
    """Whether it is a Spark Column, without importing PySpark."""
    return type(value).__name__ == "Column" and type(value).__module__.startswith("pyspark")


def check_int(name: str, value: Any, remedy: str) -> int:
    """Accept Python and NumPy integers. True and 3.0 are usually slips, so they are refused."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, got {describe(value)}; {remedy}")
    return operator.index(value)


def check_size(
    name: str, value: object, minimum: int = 0, remedy: str = "use a whole number, such as 10"
) -> int:
    size = check_int(name, value, remedy)
    if size < minimum:
        raise ValueError(f"{name} must be {minimum} or more, got {size}; {remedy}")
    return size


def check_share(name: str, value: object) -> Fraction:
    """Read a number as the decimal that was typed: 0.15 is 3/20, not the nearest float."""
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        raise TypeError(f"{name} must be a number, got {describe(value)}; use one such as 0.25")
    if value != value or not 0 <= float(value) < float("inf"):
        raise ValueError(f"{name} must be finite and 0 or more, got {value}; use one such as 0.25")
    return Fraction(str(value))


def check_iterable(name: str, value: object) -> None:
    module = type(value).__module__
    if module.startswith("pyspark") and hasattr(value, "persist"):
        raise TypeError(
            f"{name} must be a Python iterable, got {describe(value)}; "
            "use sample for a DataFrame and sample_rdd for an RDD"
        )
    if module.startswith("pandas") and hasattr(value, "columns"):
        raise TypeError(
            f"{name} is a pandas DataFrame, which iterates over its column names; "
            "use sample_batches([frame], k)"
        )
    if not isinstance(value, Iterable) and not hasattr(value, "__getitem__"):
        raise TypeError(
            f"{name} must be iterable, got {describe(value)}; use a list, a file or a generator"
        )


def check_new_name(argument: str, name: object, columns: Iterable[object]) -> None:
    if not isinstance(name, str) or not name:
        raise TypeError(f"{argument} must be the name of a new column, got {describe(name)}")
    if name.lower() in (str(column).lower() for column in columns):
        raise ValueError(f"{argument}={name!r} is already a column; choose another name")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, got {describe(value)}")
