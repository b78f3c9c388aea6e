"""What both engines say of JSON Lines. docs/command.md gives the rules for a field's type."""

import json
import warnings

# The column that holds each line as it was written.
LINE = "_spark_reservoir_line"
# Spark's inference takes time in proportion to the square of the number of different keys.
MAX_KEYS = 5_000
# A number that a double may not hold. Programs print doubles with up to 19 digits.
LONG_FRACTION = (
    r"-?(?=\d++[.eE])(?:(?=[0.]*+(?:\d\.?){19,}[1-9])|(?=[\d.]++[eE][-+]?(?:3[1-9]\d|309|[4-9]\d\d|\d{4})))"
    r"[-+.\deE]++"
)


def not_an_object(source: str, line: str) -> ValueError:
    return ValueError(
        f"{source} has a line that is not one JSON object: {line[:60]!r}; mend it, or use "
        "--skip-rows for a title, --encoding for another encoding, or "
        "--option multiLine=true for one JSON document"
    )


def given_twice(source: str, name: str) -> ValueError:
    return ValueError(
        f"{source} has an object with the key {json.dumps(name, ensure_ascii=False)} twice; "
        "remove one, or write JSON Lines, which keeps each line as it is"
    )


def check_fields(source: str, count: int) -> None:
    if not count:
        raise ValueError(f"{source} holds no JSON fields")
    if count > MAX_KEYS:
        raise ValueError(
            f"{source} has over {MAX_KEYS:,} different fields, each of which would be a column; "
            'nest the keys that vary under one field, as in {"values": {...}}'
        )


def warn_of_keys(source: str) -> None:
    message = f"{source} has over {MAX_KEYS:,} different keys, so each field is read as text"
    warnings.warn(message, stacklevel=1)


def first_added(names: list[str]) -> int:
    """The place of the first column that JSON output must add. A kept line holds those before."""
    return names.index(LINE) + 1 if LINE in names else 0
