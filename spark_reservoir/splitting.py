"""`split` and `assign_folds`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, cast

from spark_reservoir.core.designs.design import Design
from spark_reservoir.core.seeds import resolve_seed
from spark_reservoir.engines import Columns, Frame, engine_for


def split(
    df: Frame,
    shares: Sequence[float] | Mapping[Any, float],
    *,
    by: Columns | None = None,
    id: Columns | None = None,
    cluster: Columns | None = None,
    unit: Literal["clusters", "rows"] = "clusters",
    stable: bool = False,
    seed: int | None = None,
    lazy: bool = False,
) -> Any:
    """Split the rows into disjoint parts of exact sizes that together hold all of them.

    >>> train, test = split(spark.range(1001), [0.8, 0.2], id="id", seed=1)
    >>> train.count(), test.count()
    (801, 200)

    Args:
        shares: The parts' relative sizes, rounded by largest remainder. A list gives a list of
            parts, and a dict gives a dict with the same keys.
        by: Split every group in these shares. Each count, and each part's total, is its exact
            share rounded up or down.
        id: Columns that identify a row. The parts then depend on ids and not on row order.
        cluster: Keep rows that share these values in one part. Sizes then count clusters.
        unit: "rows" makes the sizes count rows, in each group, as nearly as whole clusters allow.
            Clusters may then span groups.
        stable: A row's part depends only on the seed and its `id` or `cluster`, so it never moves
            as the table changes. Sizes are then close and not exact. It also splits a stream.
        seed: Any int. None draws a fresh one.
        lazy: With `stable`, run no job and pin nothing.

    The rows are pinned, so the parts hold still. With `id` or `cluster`, input that cannot change,
    such as Parquet files read by path, is not copied: the parts are then filters on it.
    """
    design = Design.split(shares, by=by, id=id, cluster=cluster, unit=unit, stable=stable)
    design.check_call(seed, lazy)
    parts = engine_for(df).split(df, design, resolve_seed(seed), lazy)
    return dict(zip(shares, parts, strict=True)) if isinstance(shares, Mapping) else parts


def assign_folds(
    df: Frame,
    folds: int,
    *,
    by: Columns | None = None,
    id: Columns | None = None,
    cluster: Columns | None = None,
    unit: Literal["clusters", "rows"] = "clusters",
    stable: bool = False,
    output_col: str = "fold",
    seed: int | None = None,
    lazy: bool = False,
) -> Frame:
    """Add an int column that numbers equal folds from 0, for `CrossValidator(foldCol=...)`.

    >>> folded = assign_folds(spark.range(90), 3, seed=1)
    >>> sorted(map(tuple, folded.groupBy("fold").count().collect()))
    [(0, 30), (1, 30), (2, 30)]

    The other arguments and the guarantees are those of `split`.
    """
    design = Design.folds(folds, by=by, id=id, cluster=cluster, unit=unit, stable=stable)
    design.check_call(seed, lazy)
    return cast(Frame, engine_for(df).number(df, design, resolve_seed(seed), lazy, output_col))
