"""`sample` and `balance`."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from pyspark.sql import DataFrame

from spark_reservoir.core.checks import check_share
from spark_reservoir.core.design import Design
from spark_reservoir.core.seeds import resolve_seed
from spark_reservoir.dataframe import engine
from spark_reservoir.dataframe.designs import replacement
from spark_reservoir.dataframe.designs import sample as without_replacement
from spark_reservoir.spark.columns import ColumnOrName, Columns
from spark_reservoir.spark.frames import Frame, unwrap
from spark_reservoir.spark.session import described


def sample(
    df: Frame,
    n: int | Mapping[Any, int] | None = None,
    *,
    fraction: float | Mapping[Any, float] | None = None,
    by: Columns | None = None,
    allocation: Literal["each", "proportional"] = "each",
    weight: ColumnOrName | None = None,
    replace: bool = False,
    id: Columns | None = None,
    cluster: Columns | None = None,
    inclusion_col: str | None = None,
    seed: int | None = None,
    lazy: bool = False,
) -> Frame:
    """Draw exactly n rows, with every subset of that size equally likely.

    >>> df = spark.range(1000).selectExpr("id", "id % 4 AS shop")
    >>> sample(df, 10, seed=1).count()
    10
    >>> sample(df, 10, by="shop", seed=1).count()
    40

    Args:
        n: Rows to draw; with `by`, rows per group, or `{group: rows}`. A population with fewer
            rows gives all of them.
        fraction: In place of n, exactly this share of the rows, rounded half up. With `by` it is
            allocated proportionally, or given as `{group: share}`.
        by: The columns whose values form groups. Null and NaN are groups like any other.
        allocation: "proportional" makes n the total, shared in proportion to the groups' sizes.
            Each share is rounded up or down at random, so that every row has a chance.
        weight: Each draw picks a row in proportion to its weight among the rows left.
        replace: Make the draws independent, so a row can appear more than once.
        id: Columns that identify a row. The result then depends on ids and not on row order.
        cluster: Draw n distinct values of these columns, and return all of their rows.
        inclusion_col: Add a column p such that sum(x / p) estimates a total without bias.
        seed: Any int. None draws a fresh one.
        lazy: Return a plan and pin nothing. It holds still only with `id` or a fixed row order.

    The rows are drawn during the call and pinned, so every action sees the same ones, in an
    unspecified order. Mistakes in the arguments or the data raise TypeError or ValueError.
    """
    design = Design.sample(
        n,
        fraction=fraction,
        by=by,
        allocation=allocation,
        weight=weight,
        replace=replace,
        id=id,
        cluster=cluster,
        inclusion_col=inclusion_col,
    )
    return draw(df, design, seed, lazy)


def balance(
    df: Frame,
    by: Columns,
    *,
    ratio: float = 1,
    id: Columns | None = None,
    inclusion_col: str | None = None,
    seed: int | None = None,
) -> Frame:
    """Cut each group to at most `ratio` times the size of the smallest, rounded down.

    >>> df = spark.range(1000).selectExpr("id", "id < 30 AS fraud")
    >>> balance(df, "fraud", ratio=2, seed=1).count()
    90

    The other arguments are those of `sample`. A null label is a ValueError, since one stray null
    would shrink every class.
    """
    check_share("ratio", ratio)  # None would ask for a plain sample
    return draw(df, Design.sample(ratio=ratio, by=by, id=id, inclusion_col=inclusion_col), seed)


def draw(df: Frame, design: Design, seed: int | None, lazy: bool = False) -> Frame:
    """Draw the sample that a design describes."""
    rows, wrap = unwrap(df)
    design.check_call(seed, lazy)
    with (
        described(rows.sparkSession, "sample"),
        engine.run(rows, design, resolve_seed(seed), method_for(design), lazy) as (drawn, pins),
    ):
        return wrap(pins.hand_over(drawn))


def method_for(design: Design) -> Callable[[engine.Call], DataFrame]:
    return replacement.draw if design.repeats else without_replacement.draw
