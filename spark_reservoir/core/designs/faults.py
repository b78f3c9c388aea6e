"""Faults in the columns and the data, worded once for both engines."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from spark_reservoir.core.designs.allocation import Parts
from spark_reservoir.core.designs.design import Design, Weighted

WEIGHT_REMEDY = "weights must be finite and 0 or more; filter such rows out, or give them 0"
ID_REMEDY = "ids must be unique and not null; to keep rows that share a value together, use cluster"

Names = Sequence[Any]


class RepeatedIdError(ValueError):
    """Two rows have one id."""


def shown(values: Iterable[Any]) -> str:
    return ", ".join("null" if value is None else f"{value!r:.200}" for value in values)


def missing_column(argument: str, given: str, columns: Names) -> ValueError:
    names = ", ".join(map(str, columns[:30])) + (", ..." if len(columns) > 30 else "")
    return ValueError(f"{argument}={given} is not a column; use one of: {names}")


def ambiguous(argument: str, name: object, count: int) -> ValueError:
    return ValueError(f"{argument}={name!r} matches {count} columns; rename one")


def empty_list(argument: str) -> ValueError:
    return ValueError(f"{argument} is an empty list; name a column, or leave it out")


def not_a_number(argument: str, name: object, kind: str) -> TypeError:
    return TypeError(f"{argument} column {name!r} is a {kind}; cast it to a number")


def bad_weight(kind: str, name: object, value: object) -> ValueError:
    remedy = WEIGHT_REMEDY.replace("weight", kind)
    return ValueError(f"{kind} column {name!r} holds {value}; {remedy}")


def bad_id(names: Names, values: Sequence[Any]) -> ValueError:
    is_null = any(value is None for value in values)
    kind, fault = (ValueError, "holds") if is_null else (RepeatedIdError, "repeats")
    return kind(f"id column {shown(names)} {fault} {shown(values)}; {ID_REMEDY}")


def null_class(names: Names, rows: int) -> ValueError:
    return ValueError(
        f"by column {shown(names)} holds null in {rows} rows, which would count as a class of "
        "their own; filter them out, or fill them in"
    )


def spans_groups(
    design: Design, names: Names, values: Sequence[Any], by: Names, groups: int, how: str = ""
) -> ValueError:
    by_rows = "use unit='rows', " * isinstance(design.quota, Parts)
    return ValueError(
        f"cluster column {shown(names)} holds {shown(values)} in {groups} groups of {shown(by)}; "
        f"{by_rows}drop by, or give each cluster one group{how}"
    )


def split_before(names: Names) -> ValueError:
    return ValueError(
        f"the values of {shown(names)} fall into the parts too unevenly for chance, so a stable "
        "split with this seed has split them before; use another seed, or make all parts at once"
    )


def check_enough_clusters(design: Design, names: Names, count: int) -> None:
    assert isinstance(design.quota, Parts)
    parts, what = sum(map(bool, design.quota.shares)), "parts" if design.returns_parts else "folds"
    if 0 < count < parts:
        raise ValueError(
            f"cluster column {shown(names)} has {count} distinct values, too few for {parts} "
            f"{what}; ask for fewer {what}, or add data"
        )


def check_has_weight(
    design: Design, weightless: int, refused: bool, skipped: bool = False, name: object = None
) -> None:
    """Draws with replacement fill any quota, except from groups whose weights are all zero."""
    if not isinstance(design.key, Weighted) or not design.repeats or not weightless:
        return
    if refused:
        raise ValueError(
            f"weight column {name or design.key.weight!r} is 0 in all rows to be drawn from, so "
            "replace=True has nothing to draw; give some row a weight above 0, or drop weight"
        )
    if skipped:
        warnings.warn(f"{weightless} groups give no rows, as all their weights are 0", stacklevel=2)


def key_parts(argument: str, key: Any, columns: int, nested: bool = False) -> tuple[Any, ...]:
    """A dict's key, with a value for each column. One for a `nested` column is itself a tuple."""
    parts = key if isinstance(key, tuple) and not nested else (key,)
    if len(parts) != columns:
        raise TypeError(
            f"{argument} has the key {key!r}, but by names {columns} columns; "
            "use a tuple with one value for each"
        )
    return parts


def comparable(value: Any) -> Any:
    """Two NaNs are different keys to Python, and one group here."""
    if isinstance(value, tuple | list):
        return tuple(map(comparable, value))
    return float if value != value else value


def check_listed_once(argument: str, keys: Names, rows: Sequence[Any]) -> None:
    if len(set(map(comparable, rows))) < len(rows):
        raise ValueError(f"{argument} lists a group twice, among {keys!r:.200}; list it once")


def check_known_keys(
    argument: str, keys: Names, known: set[int], by: Names, some: Callable[[], Iterable[Any]]
) -> None:
    """A key may be misspelt, or a day's data may simply lack its group."""
    unknown = [key for entry, key in enumerate(keys) if entry not in known]
    if not known:
        raise ValueError(
            f"{argument} has the keys {unknown!r:.200}, and none is a group of {shown(by)}; "
            f"use its values, such as {'; '.join(map(shown, some()))}"
        )
    if unknown:
        message = f"{argument} lists {unknown!r:.200}, but {shown(by)} has no such group"
        warnings.warn(message, stacklevel=2)
