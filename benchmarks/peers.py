"""How people do each job today."""

from math import sqrt

from pyspark.sql import Window
from pyspark.sql import functions as F


def sort(df, n, key=None):
    return df.orderBy(F.rand() if key is None else key).limit(n)


def weighted_key(weight):
    return -F.log(F.rand()) / weight


def expert(df, n):
    """Count, oversample by five standard deviations, sort, limit."""
    return sort(df.sample(min(1.0, (n + 5 * sqrt(n) + 15) / df.count())), n)


def window(df, by, n):
    rank = F.row_number().over(Window.partitionBy(by).orderBy(F.rand()))
    return df.withColumn("rank", rank).where(F.col("rank") <= n).drop("rank")


def min_by(df, by, n):
    best = (
        df.withColumn("u", F.rand())
        .groupBy(by)
        .agg(F.min_by(F.struct(*df.columns), "u", n).alias("rows"))
    )
    return best.select(F.inline("rows"))


def shares_by_window(df, by, size):
    """Rank within each group, and compare with a function of the group's count."""
    group = Window.partitionBy(by)
    ranked = df.select(
        "*",
        F.row_number().over(group.orderBy(F.rand())).alias("rank"),
        F.count("*").over(group).alias("rows"),
    )
    return ranked.where(F.col("rank") <= size(F.col("rows"))).drop("rank", "rows")
