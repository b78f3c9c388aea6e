"""Small inputs, and ways to read results."""

from collections import Counter, defaultdict

from pyspark.sql import functions as F


def ids(df):
    return sorted(row.id for row in df.select("id").collect())


def sizes(df, column="g"):
    return Counter(row[0] for row in df.select(column).collect())


def grouped(spark, group_sizes):
    """Rows `id`, in groups `g` = 0, 1, ... of the given sizes."""
    starts = [sum(group_sizes[:end]) for end in range(1, len(group_sizes))]
    group = F.size(F.filter(F.array(*map(F.lit, [*starts, 2**30])), lambda s: s <= F.col("id")))
    return spark.range(0, sum(group_sizes), 1, 3).select("id", group.alias("g"))


def trials(spark, count, weights):
    """`count` groups `g`, each of items `x` = 0, 1, ... with weights `w`, over several partitions.

    One job then runs one trial in each group.
    """
    rows = spark.range(0, count * len(weights), 1, 3)
    rows = rows.selectExpr("id", f"id % {count} AS g", f"int(id div {count}) AS x")
    return rows.withColumn("w", F.array(*(F.lit(float(w)) for w in weights))[F.col("x")])


def outcomes(df):
    """Each trial's sorted items."""
    drawn = defaultdict(list)
    for group, item in df.select("g", "x").collect():
        drawn[group].append(item)
    return [tuple(sorted(items)) for items in drawn.values()]


def changeable(spark, size):
    """Rows whose order, and whose column `coin`, differ in every evaluation."""
    coin = F.expr("double(reflect('java.lang.Math', 'random'))")
    rows = spark.range(0, size, 1, 3).withColumn("coin", coin)
    return rows.repartition(3, "coin").sortWithinPartitions("coin")
