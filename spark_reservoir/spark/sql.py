"""Expressions over helper columns, written as SQL.

Each operation on a Column takes a dozen round trips to the JVM, and a whole SQL expression takes
three. Only helper names and numbers go into this text. A caller's names and values stay Columns.
"""

import json
from collections.abc import Sequence
from math import isfinite
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

Sql = str

INFINITY = "double('inf')"


def literal(value: float | list[int] | None) -> Sql:
    """A long, a double or an array of longs, exactly. Spark would read a bare 0.1 as a decimal."""
    if value is None:
        return "NULL"
    if isinstance(value, list):
        return f"CAST(array({', '.join(map(literal, value))}) AS array<bigint>)"
    if isinstance(value, int):
        return f"({int(value)}L)"
    return f"({float(value)!r}D)" if isfinite(value) else f"double('{value}')"


def literal_table(
    spark: SparkSession, rows: Sequence[Sequence[Any]], types: dict[str, str]
) -> DataFrame:
    """A small table of numbers and text. Unlike createDataFrame, it starts no Python worker."""
    fields = ", ".join(f"c{i}: {kind}" for i, kind in enumerate(types.values()))
    records = [{f"c{i}": value for i, value in enumerate(row)} for row in rows]
    parsed = F.from_json(F.lit(json.dumps(records)), f"array<struct<{fields}>>")
    return spark.range(0, 1, 1, 1).select(F.inline(parsed)).toDF(*types)


def repeated(rows: DataFrame, copies: str) -> DataFrame:
    """Each row as often as this column says. Blocks keep the arrays short for large counts."""
    block, index = f"{copies}_block", f"{copies}_index"
    blocks = f"explode(sequence(0L, ({copies} - 1L) div 4096)) AS {block}"
    each = f"explode(array_repeat(0, int(least({copies} - {block} * 4096, 4096)))) AS {index}"
    rows = rows.where(f"{copies} > 0").selectExpr("*", blocks).selectExpr("*", each)
    return rows.drop(block, index)


def any_null(columns: Sequence[str]) -> Sql:
    return "(" + " OR ".join(f"{name} IS NULL" for name in columns) + ")"


def within(groups: Sequence[str], column: str) -> Sql:
    """The start of a window over each group. `column` is any number that is never NaN."""
    # A constant that Spark cannot fold away, since it logs a warning for a window over everything.
    return f"PARTITION BY {', '.join(groups) or f'isnan({column})'}"
