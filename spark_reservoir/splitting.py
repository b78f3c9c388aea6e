"""`split` and `assign_folds`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from pyspark.sql import DataFrame

from spark_reservoir.core.allocation import Parts, Ranges, RowShares
from spark_reservoir.core.design import Design
from spark_reservoir.core.seeds import resolve_seed
from spark_reservoir.dataframe import engine
from spark_reservoir.dataframe.designs.splits import cuts, row_shares
from spark_reservoir.dataframe.designs.splits import stable as by_range
from spark_reservoir.dataframe.designs.splits.parts import Numbered
from spark_reservoir.spark.columns import Columns, check_new_column
from spark_reservoir.spark.frames import Frame, unwrap
from spark_reservoir.spark.session import described

_Split = cuts.Cut | Numbered
_METHODS: dict[type, Callable[[engine.Call], _Split]] = {
    Parts: cuts.draw,
    Ranges: by_range.draw,
    RowShares: row_shares.draw,
}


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
    rows, wrap = unwrap(df, streams=design.stable)
    parts = [wrap(part) for part in _cut(rows, design, seed, lazy, "split").parts()]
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
    rows, wrap = unwrap(df, streams=design.stable)
    check_new_column(rows, "output_col", output_col)
    return wrap(_cut(rows, design, seed, lazy, "assign_folds").numbered(output_col))


def _cut(rows: DataFrame, design: Design, seed: int | None, lazy: bool, name: str) -> _Split:
    design.check_call(seed, lazy)
    method, lazy = _METHODS[type(design.quota)], lazy or rows.isStreaming
    with (
        described(rows.sparkSession, name),
        engine.run(rows, design, resolve_seed(seed), method, lazy) as (cut, _),
    ):
        return cut
