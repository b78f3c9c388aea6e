"""From the command's options to a `Design`, for either engine."""

import csv
from collections.abc import Iterable, Sequence
from typing import Any

from spark_reservoir.core.designs.design import Design

# The options that name a column of numbers, and how text must spell one. A cast would also take 3d.
NUMBERS = {"weight", "pps", "cost"}
NUMBER = r"^ *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *$"

Group = tuple[str | None, ...]


def given(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in arguments.items()
        if value is not None and value is not False and value != ()
    }


def is_plain(options: dict[str, Any]) -> bool:
    return options.keys() == {"n"} and isinstance(options["n"], int)


def of_sample(options: dict[str, Any]) -> Design:
    options = dict(options)
    if "pps" in options:
        return Design.pps(options.pop("n"), options.pop("pps"), **options)
    if "budget" in options:
        return Design.budget(**options)
    return Design.sample(ratio=options.pop("balance", None), **options)


def read_groups(options: dict[str, Any]) -> dict[Group, str | None]:
    """Key each GROUP=SIZE by its texts. Return how each was typed, or None if it gives no rows."""
    for size in ("n", "fraction", "budget"):
        if isinstance(listed := options.get(size), dict) and "by" in options:
            groups = {text: _group(text, len(options["by"])) for text in listed}
            options[size] = {groups[text]: value for text, value in listed.items()}
            return {groups[text]: text if value else None for text, value in listed.items()}
    return {}


def missing_groups(asked: dict[Group, str | None], found: Iterable[Sequence[Any]]) -> str:
    drawn = set(map(tuple, found))
    missing = [
        repr(text) for group, text in asked.items() if text is not None and group not in drawn
    ]
    return f"; no rows for {', '.join(missing)}" if missing else ""


def not_typed(option: str, name: str, value: str | None) -> ValueError:
    expected = "a time such as 2024-01-31 08:00" if option == "time-col" else "a number such as 2.5"
    shown = "an empty value" if value is None else repr(value[:80])
    return ValueError(f"--{option} column {name!r} holds {shown}, which is not {expected}")


def _group(text: str, columns: int) -> Group:
    """Values for several columns are written as a line of CSV. An empty one stands for null."""
    return tuple(value or None for value in ([text] if columns == 1 else next(csv.reader([text]))))
