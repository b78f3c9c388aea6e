"""Option groups and value types. Nothing here imports PySpark, so `--help` is instant."""

import codecs
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import timedelta
from decimal import Decimal, InvalidOperation
from typing import Any, TypeVar

import click

Decorated = TypeVar("Decorated", bound=Callable[..., Any])
Group = TypeVar("Group", "Reading", "Writing", "Launch")

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class Reading:
    inputs: tuple[str, ...]
    format: str | None
    sep: str | None
    quote: str
    encoding: str | None
    header: bool
    skip_rows: int
    null_value: str
    option: dict[str, str]


@dataclass(frozen=True)
class Writing:
    output: tuple[str, ...]
    output_format: str | None
    overwrite: bool


@dataclass(frozen=True)
class Launch:
    conf: dict[str, str]
    verbose: bool
    engine: str


def take(group: type[Group], arguments: dict[str, Any]) -> Group:
    """Move a group's values out of a command's arguments."""
    return group(**{field.name: arguments.pop(field.name) for field in fields(group)})


def stacked(*decorators: Callable[[Decorated], Decorated]) -> Callable[[Decorated], Decorated]:
    def decorate(function: Decorated) -> Decorated:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def number(text: str) -> Decimal:
    try:
        value = Decimal(text)
    except InvalidOperation:
        value = Decimal("NaN")
    if not value.is_finite() or value < 0:
        raise click.BadParameter(f"{text!r} is not a number of 0 or more; use one such as 0.25")
    return value


def count(text: str) -> int:
    if not re.fullmatch(r"\d+(_\d+)*", text):
        raise click.BadParameter(
            f"{text!r} is not a count of rows; use one such as 1000, or --fraction for a share"
        )
    return int(text)


def sizes(parse: Callable[[str], Any]) -> Callable[[Any, Any, tuple[str, ...]], Any]:
    """Read one SIZE, or several GROUP=SIZE."""

    def callback(_context: Any, _option: Any, given: tuple[str, ...]) -> Any:
        if len(given) == 1 and "=" not in given[0]:
            return parse(given[0])
        pairs = [text.rpartition("=") for text in given]
        by_group = {group: parse(size) for group, equals, size in pairs if equals}
        if len(by_group) < len(pairs):
            raise click.BadParameter("give one size, or one GROUP=SIZE for each group")
        return by_group or None

    return callback


def shares(_context: Any, _option: Any, text: str) -> list[Decimal]:
    return [number(part) for part in text.split(",")]


def duration(_context: Any, _option: Any, text: str | None) -> timedelta | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", text.lower())
    if match is None:
        raise click.BadParameter(f"{text!r} is not a duration; use one such as 90m, 12h or 7d")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2]])


def _pairs(_context: Any, _option: Any, given: tuple[str, ...]) -> dict[str, str]:
    for text in given:
        if "=" not in text:
            raise click.BadParameter(f"{text!r} is not KEY=VALUE")
    return {key: value for key, _, value in (text.partition("=") for text in given)}


def _character(_context: Any, option: Any, text: str | None) -> str | None:
    if option.name == "quote" and text in ("none", ""):
        return ""
    text = "\t" if text in ("tab", r"\t") else text
    if text is not None and (len(text) != 1 or not text.isascii() or text in "\r\n"):
        raise click.BadParameter(f"{text!r} is not one ASCII character")
    return text


def _encoding(_context: Any, _option: Any, name: str | None) -> str | None:
    try:
        return None if name is None else codecs.lookup(name).name
    except LookupError:
        raise click.BadParameter(f"{name!r} is unknown; use one such as cp1252 or utf-16") from None


def columns(flag: str, help_text: str) -> Callable[[Decorated], Decorated]:
    return click.option(flag, multiple=True, metavar="COL", help=f"{help_text} Repeatable.")


seed = click.option("--seed", type=int, help="Repeat a result. By default one is drawn and shown.")
weight = click.option("--weight", metavar="COL", help="Draw rows in proportion to this column.")

design = stacked(
    columns("--by", "Treat each value of this column as a group."),
    columns("--id", "Choose rows by this unique id, whatever their order."),
    columns("--cluster", "Keep rows that share this value together, and count values."),
    seed,
)

parts = stacked(
    click.option(
        "--unit",
        type=click.Choice(["clusters", "rows"]),
        help="With rows, sizes count rows while each --cluster stays whole.",
    ),
    click.option(
        "--stable", is_flag=True, help="Never move an --id or --cluster. Sizes are then close."
    ),
)

reading = stacked(
    click.argument("inputs", nargs=-1, required=True, metavar="INPUT..."),
    click.option(
        "--format",
        metavar="NAME",
        help="csv, tsv, jsonl, parquet, orc, table (in the catalog) or any Spark source. "
        "By default it follows the extension.",
    ),
    click.option("--sep", metavar="CHAR", callback=_character, help="CSV separator, or 'tab'."),
    click.option(
        "--quote", metavar="CHAR", default='"', callback=_character, help="CSV quote, or 'none'."
    ),
    click.option("--encoding", metavar="NAME", callback=_encoding, help="Default: UTF-8."),
    click.option("--header/--no-header", default=True, help="Whether CSV names its columns."),
    click.option(
        "--skip-rows",
        type=click.IntRange(0),
        default=0,
        metavar="N",
        help="Skip this many lines, such as a title, at the top of each file.",
    ),
    click.option("--null-value", metavar="TEXT", default="", help="CSV text that means null."),
    click.option(
        "--option",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_pairs,
        help="Read with Spark's own reader and this option, such as inferSchema=true. Repeatable.",
    ),
)

writing = stacked(
    click.option(
        "-o",
        "--output",
        multiple=True,
        metavar="PATH",
        help="One file, by its extension, or a folder/ of part files. Default: standard output.",
    ),
    click.option(
        "--output-format",
        type=click.Choice(["csv", "tsv", "jsonl", "xlsx", "parquet", "orc"], case_sensitive=False),
        help="Default: the extension's, the input's for a folder, CSV or JSON Lines in a pipe.",
    ),
    click.option("--overwrite", is_flag=True, help="Replace existing output, once all went well."),
)

engine = click.option(
    "--engine",
    type=click.Choice(["auto", "local", "spark"]),
    default="auto",
    help="By default, Spark starts only for what needs it.",
)

launch = stacked(
    click.option(
        "--conf",
        multiple=True,
        metavar="KEY=VALUE",
        callback=_pairs,
        help="A Spark setting, such as spark.driver.memory=16g. Repeatable.",
    ),
    click.option("--verbose", is_flag=True, help="Show Spark's log, and stack traces."),
)
