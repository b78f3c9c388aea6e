"""Runs a design on a Spark DataFrame. `local/calls.py` is its twin without Spark."""

from collections.abc import Callable
from typing import Any

from pyspark.sql import DataFrame

from spark_reservoir.core.checks import check_new_name
from spark_reservoir.core.designs.allocation import Parts, Ranges, RowShares
from spark_reservoir.core.designs.design import Design
from spark_reservoir.dataframe import engine
from spark_reservoir.dataframe.designs import budget, pps, replacement, sample
from spark_reservoir.dataframe.designs import shuffle as by_key
from spark_reservoir.dataframe.designs.splits import cuts, row_shares, stable
from spark_reservoir.dataframe.designs.splits.parts import Numbered
from spark_reservoir.spark.frames import unwrap
from spark_reservoir.spark.session import described

_Split = cuts.Cut | Numbered
_SPLITS: dict[type, Callable[[engine.Call], _Split]] = {
    Parts: cuts.draw,
    Ranges: stable.draw,
    RowShares: row_shares.draw,
}


def draw(df: Any, design: Design, seed: int, lazy: bool) -> Any:
    rows, wrap = unwrap(df)
    with (
        described(rows.sparkSession, "sample"),
        engine.run(rows, design, seed, method_for(design), lazy) as (drawn, pins),
    ):
        return wrap(pins.hand_over(drawn))


def split(df: Any, design: Design, seed: int, lazy: bool) -> list[Any]:
    rows, wrap = unwrap(df, streams=design.stable)
    return [wrap(part) for part in _cut(rows, design, seed, lazy, "split").parts()]


def number(df: Any, design: Design, seed: int, lazy: bool, column: str) -> Any:
    rows, wrap = unwrap(df, streams=design.stable)
    check_new_name("output_col", column, rows.columns)
    return wrap(_cut(rows, design, seed, lazy, "assign_folds").numbered(column))


def shuffle(df: Any, design: Design, seed: int) -> Any:
    rows, wrap = unwrap(df)
    with (
        described(rows.sparkSession, "shuffle"),
        engine.run(rows, design, seed, by_key.draw) as (shuffled, _),
    ):
        return wrap(shuffled)


def method_for(design: Design) -> Callable[[engine.Call], DataFrame]:
    if design.purpose in ("pps", "budget"):
        return pps.draw if design.purpose == "pps" else budget.draw
    return replacement.draw if design.repeats else sample.draw


def _cut(rows: DataFrame, design: Design, seed: int, lazy: bool, name: str) -> _Split:
    method = _SPLITS[type(design.quota)]
    with (
        described(rows.sparkSession, name),
        engine.run(rows, design, seed, method, lazy or rows.isStreaming) as (cut, _),
    ):
        return cut
