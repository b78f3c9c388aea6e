"""`sample`, `balance`, `sample_pps`, `sample_budget` and `shuffle`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, cast

from spark_reservoir.core.checks import check_share
from spark_reservoir.core.designs.design import Design
from spark_reservoir.core.seeds import resolve_seed
from spark_reservoir.engines import ColumnOrName, Columns, Frame, engine_for

if TYPE_CHECKING:
    from pyspark.sql import Column


def sample(
    df: Frame,
    n: int | Mapping[Any, int] | Column | None = None,
    *,
    fraction: float | Mapping[Any, float] | None = None,
    by: Columns | None = None,
    allocation: Literal["each", "proportional", "equal"] | Column = "each",
    min_per_group: int | None = None,
    max_per_group: int | None = None,
    weight: ColumnOrName | None = None,
    replace: bool = False,
    oversample: bool = False,
    id: Columns | None = None,
    cluster: Columns | None = None,
    inclusion_col: str | None = None,
    draw_col: str | None = None,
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
        n: Rows to draw; with `by`, rows per group, `{group: rows}`, or an aggregate that gives each
            group's rows. A population with fewer rows gives all of them.
        fraction: In place of n, exactly this share of the rows, rounded half up. With `by` it is
            allocated proportionally, or given as `{group: share}`.
        by: The columns whose values form groups. Null and NaN are groups like any other.
        allocation: Makes n a total for the groups to share: "proportional" to their sizes, "equal",
            or in proportion to an aggregate. Each share is rounded up or down at random.
        min_per_group, max_per_group: Bounds on each group's share of such a total.
        weight: Each draw picks a row in proportion to its weight among the rows left.
        replace: Make the draws independent, so a row can appear more than once.
        oversample: Fill a quota above its group's size by repeating every row equally often.
        id: Columns that identify a row. The result then depends on ids and not on row order.
        cluster: Draw n distinct values of these columns, and return all of their rows.
        inclusion_col: Add a column p such that sum(x / p) estimates a total without bias. It also
            records the design, for `estimate`.
        draw_col: With `replace`, add a column that numbers each group's draws from 0.
        seed: Any int. None draws a fresh one.
        lazy: Return a plan and pin nothing. It holds still only with `id` or a fixed row order.

    The rows are drawn during the call and pinned, so every action sees the same ones, in an
    unspecified order. A pandas frame or an Arrow table is sampled without Spark, and comes back as
    one. Mistakes in the arguments or the data raise TypeError or ValueError.
    """
    design = Design.sample(
        n,
        fraction=fraction,
        by=by,
        allocation=allocation,
        min_per_group=min_per_group,
        max_per_group=max_per_group,
        weight=weight,
        replace=replace,
        oversample=oversample,
        draw_col=draw_col,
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
    oversample: bool = False,
    id: Columns | None = None,
    inclusion_col: str | None = None,
    seed: int | None = None,
) -> Frame:
    """Cut each group to at most `ratio` times the size of the smallest, rounded down.

    >>> df = spark.range(1000).selectExpr("id", "id < 30 AS fraud")
    >>> balance(df, "fraud", ratio=2, seed=1).count()
    90

    With `oversample` nothing is cut, and each group grows to at least the largest / `ratio`.
    The other arguments are those of `sample`. A null label is a ValueError, since one stray null
    would shrink every class.
    """
    check_share("ratio", ratio)  # None would ask for a plain sample
    design = Design.sample(
        ratio=ratio, by=by, oversample=oversample, id=id, inclusion_col=inclusion_col
    )
    return draw(df, design, seed)


def sample_pps(
    df: Frame,
    n: int | Mapping[Any, int],
    weight: ColumnOrName,
    *,
    by: Columns | None = None,
    id: Columns | None = None,
    cluster: Columns | None = None,
    inclusion_col: str | None = None,
    seed: int | None = None,
) -> Frame:
    """Draw exactly n rows, each with a chance exactly in proportion to its weight.

    >>> invoices = spark.range(1, 5).selectExpr("pow(10, id) AS amount")
    >>> drawn = sample_pps(invoices, 2, "amount", inclusion_col="p", seed=1)
    >>> drawn.where("p = 1").first().amount
    10000.0

    A row's chance is min(1, c × weight), with the c that makes the chances add up to n. So the
    heaviest rows can be certain. The other arguments are those of `sample`.
    """
    design = Design.pps(n, weight, by=by, id=id, cluster=cluster, inclusion_col=inclusion_col)
    return draw(df, design, seed)


def sample_budget(
    df: Frame,
    budget: float | Mapping[Any, float],
    cost: ColumnOrName,
    *,
    by: Columns | None = None,
    oversample: bool = False,
    id: Columns | None = None,
    inclusion_col: str | None = None,
    seed: int | None = None,
) -> Frame:
    """Take rows in random order, and stop before the first that would pass the budget.

    >>> texts = spark.range(1000).selectExpr("id % 2 AS source", "30 AS tokens")
    >>> sample_budget(texts, {0: 100, 1: 600}, "tokens", by="source", seed=1).count()
    23

    With `by`, each group has the budget, or its own from a dict. With `oversample`, whole passes
    over a group come first, while they fit. A row that alone costs more than its budget is a
    ValueError. The other arguments are those of `sample`.
    """
    design = Design.budget(
        budget, cost, by=by, oversample=oversample, id=id, inclusion_col=inclusion_col
    )
    return draw(df, design, seed)


def shuffle(df: Frame, *, id: Columns | None = None, seed: int | None = None) -> Frame:
    """Return all rows in a random order, which every action then follows.

    >>> sorted(row.id for row in shuffle(spark.range(3), seed=1).collect())
    [0, 1, 2]

    With `id`, the order depends on the ids and not on the input's order, and Parquet files read by
    path are not copied. Other input is pinned.
    """
    return cast(Frame, engine_for(df).shuffle(df, Design.shuffle(id=id), resolve_seed(seed)))


def draw(df: Frame, design: Design, seed: int | None, lazy: bool = False) -> Frame:
    """Draw the sample that a design describes."""
    design.check_call(seed, lazy)
    return cast(Frame, engine_for(df).draw(df, design, resolve_seed(seed), lazy))
