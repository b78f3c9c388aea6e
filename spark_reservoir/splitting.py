"""`split` and `assign_folds`."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

from spark_reservoir.core.design import Design
from spark_reservoir.core.seeds import resolve_seed
from spark_reservoir.dataframe import engine
from spark_reservoir.dataframe.designs import cuts
from spark_reservoir.spark.columns import Columns, check_new_column
from spark_reservoir.spark.frames import Frame, unwrap
from spark_reservoir.spark.session import described


def split(
    df: Frame,
    shares: Sequence[float],
    *,
    by: Columns | None = None,
    id: Columns | None = None,
    cluster: Columns | None = None,
    seed: int | None = None,
) -> list[Frame]:
    """Split the rows into disjoint parts of exact sizes that together hold all of them.

    >>> train, test = split(spark.range(1001), [0.8, 0.2], id="id", seed=1)
    >>> train.count(), test.count()
    (801, 200)

    Args:
        shares: The parts' relative sizes, rounded by largest remainder.
        by: Split every group in these shares. Each count, and each part's total, is its exact
            share rounded up or down.
        id: Columns that identify a row. The parts then depend on ids and not on row order.
        cluster: Keep rows that share these values in one part. Sizes then count clusters.
        seed: Any int. None draws a fresh one.

    The rows are pinned, so the parts hold still. With `id` or `cluster`, input that cannot change,
    such as Parquet files read by path, is not copied: the parts are then filters on it.
    """
    rows, wrap = unwrap(df)
    design = Design.split(shares, by=by, id=id, cluster=cluster)
    return [wrap(part) for part in _cut(rows, design, seed, "split").parts()]


def assign_folds(
    df: Frame,
    folds: int,
    *,
    by: Columns | None = None,
    id: Columns | None = None,
    cluster: Columns | None = None,
    output_col: str = "fold",
    seed: int | None = None,
) -> Frame:
    """Add an int column that numbers equal folds from 0, for `CrossValidator(foldCol=...)`.

    >>> folded = assign_folds(spark.range(90), 3, seed=1)
    >>> sorted(map(tuple, folded.groupBy("fold").count().collect()))
    [(0, 30), (1, 30), (2, 30)]

    The other arguments and the guarantees are those of `split`.
    """
    rows, wrap = unwrap(df)
    design = Design.folds(folds, by=by, id=id, cluster=cluster)
    check_new_column(rows, "output_col", output_col)
    return wrap(_cut(rows, design, seed, "assign_folds").numbered(output_col))


def _cut(rows: DataFrame, design: Design, seed: int | None, name: str) -> cuts.Cut:
    with (
        described(rows.sparkSession, name),
        engine.run(rows, design, resolve_seed(seed), cuts.draw) as (cut, pins),
    ):
        return cut.handed_over(pins)
