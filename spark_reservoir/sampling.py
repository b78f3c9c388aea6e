"""`sample` and `balance`."""

from collections.abc import Mapping
from dataclasses import replace as with_changes
from typing import Any, Literal

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.checks import check_flag, check_share
from spark_reservoir.core.seeds import derive_seed, resolve_seed
from spark_reservoir.dataframe.census import SIZE, Census
from spark_reservoir.dataframe.clusters import distinct_clusters, likely_clusters, rows_of_clusters
from spark_reservoir.dataframe.population import WEIGHT, Population
from spark_reservoir.dataframe.quotas import (
    QUOTA,
    Quotas,
    Rule,
    balanced,
    equal_quotas,
    parse_quota,
)
from spark_reservoir.dataframe.ranking import NEXT_KEY
from spark_reservoir.dataframe.replacement import draw_with_replacement
from spark_reservoir.dataframe.selection import Selection
from spark_reservoir.spark.columns import (
    ColumnOrName,
    Columns,
    check_new_column,
    extended,
    helper,
    without_helpers,
)
from spark_reservoir.spark.frames import Frame, unwrap
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.session import described

_INCLUSION = helper("inclusion")

_REFUSED = [
    ("weight", "cluster", "sample a table of the clusters and their weights, then join"),
    ("replace", "id", "drop id, since the same seed repeats the draws on the same input"),
    ("replace", "cluster", "sample the distinct clusters with replacement, then join"),
    ("replace", "inclusion_col", "drop one, since a row can be drawn more than once"),
]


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
        allocation: "proportional" makes n the total, shared among groups by largest remainder.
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
    rows, wrap = unwrap(df)
    check_flag("replace", replace)
    check_flag("lazy", lazy)
    given = {"weight": weight, "cluster": cluster, "id": id, "inclusion_col": inclusion_col}
    used = {name for name, value in given.items() if value is not None}
    for first, second, remedy in _REFUSED:
        if second in used and (replace if first == "replace" else first in used):
            raise ValueError(f"{first} cannot be combined with {second}; {remedy}")
    population = Population.of(rows, by=by, id=id, cluster=cluster, weight=weight)
    seed = resolve_seed(seed)
    quota = parse_quota(population, n, fraction, allocation, replace, seed)
    return wrap(_draw(population, quota, seed, inclusion_col, repeats=replace, lazy=lazy))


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
    rows, wrap = unwrap(df)
    if by is None:
        raise TypeError("by must name the column to balance, got None")
    multiple = check_share("ratio", ratio)
    if not multiple:
        raise ValueError("ratio is 0, which keeps no rows; use 1 for groups of equal size")
    population, seed = Population.of(rows, by=by, id=id), resolve_seed(seed)
    return wrap(_draw(population, balanced(multiple), seed, inclusion_col))


def _draw(
    population: Population,
    quota: int | Rule,
    seed: int,
    inclusion_col: str | None,
    *,
    repeats: bool = False,
    lazy: bool = False,
) -> DataFrame:
    if inclusion_col is not None:
        check_new_column(population.rows, "inclusion_col", inclusion_col)
    seed = derive_seed(seed, "sample")
    by_size = inclusion_col is not None and population.weight is None
    by_key = inclusion_col is not None and not by_size
    with described(population.rows.sparkSession, "sample"), Pins(lazy) as pins:
        counted = repeats or by_size or not isinstance(quota, int)
        if counted or population.clustered:
            population = population.countable(pins)
        units = population
        if population.clustered and isinstance(quota, int) and not counted:
            units = likely_clusters(population, quota, seed, pins)
        elif population.clustered:
            units = distinct_clusters(population, pins)
        quotas: int | Quotas
        if isinstance(quota, int):
            quotas = equal_quotas(Census.take(units, pins), quota) if counted else quota
            size = quota
        else:
            quotas = quota(Census.take(units, pins))
            size = quotas.total
        if not population.id:
            # Keys by position would repeat in a sample of this sample, whose size differs.
            seed = derive_seed(seed, size)

        if repeats and isinstance(quotas, Quotas):
            chosen = draw_with_replacement(quotas, seed, pins)
        else:
            chosen = Selection(units, units.keyed(seed), pins, next_key=by_key).select(quotas)
        if by_size and isinstance(quotas, Quotas):
            chosen = _with_share_drawn(chosen, quotas, pins)
        elif by_key:
            chosen = _with_chance_of_beating_runner_up(chosen)
        if population.clustered:
            chosen = rows_of_clusters(population, chosen, [_INCLUSION] if by_size else [], pins)
    if inclusion_col is not None:
        chosen = extended(chosen, {inclusion_col: F.col(_INCLUSION)})
    return without_helpers(chosen)


def _with_share_drawn(chosen: DataFrame, quotas: Quotas, pins: Pins) -> DataFrame:
    strata = quotas.strata.adding({_INCLUSION: f"least({QUOTA}, {SIZE}) / greatest({SIZE}, 1)"})
    if strata.groups:
        table = pins.result(strata.table.select(*strata.groups, _INCLUSION))
        strata = with_changes(strata, table=table)
    return strata.attach(chosen, [_INCLUSION])


def _with_chance_of_beating_runner_up(chosen: DataFrame) -> DataFrame:
    """Given the other keys, a chosen row had to beat the runner-up's τ: chance 1 - exp(-wτ)."""
    return extended(chosen, {_INCLUSION: f"coalesce(-expm1(-exp(ln({WEIGHT}) + {NEXT_KEY})), 1D)"})
