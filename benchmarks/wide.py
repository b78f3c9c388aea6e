"""Other shapes of input, and the other designs, mostly from TPC-H orders: 4.5 million rows."""

from pyspark.sql import Window
from pyspark.sql import functions as F

import spark_reservoir as sr
from benchmarks import peers
from benchmarks.timing import read


def shapes(data):
    spark, orders = data.spark, data.orders()

    def numbers(rows):
        return spark.range(0, rows, 1, 4)

    def nested():
        items = F.array_repeat(F.struct("o_custkey", "o_comment"), 3).alias("items")
        return orders.select("o_orderkey", items, F.create_map("o_clerk", "o_orderdate").alias("m"))

    def joined():
        return orders.join(
            numbers(450_000).select(F.col("id").alias("o_custkey"), F.hex("id")).hint("merge"),
            "o_custkey",
        )

    def text():
        return orders.where("o_orderkey % 3 = 0")

    digests = F.concat(
        *(F.sha2(F.concat(F.col("id").cast("string"), F.lit(str(i))), 512) for i in range(16))
    )
    return {
        "10,000 rows": lambda: data.saved("small", lambda: orders.limit(10_000)),
        "200 columns": lambda: data.saved(
            "columns",
            lambda: numbers(500_000).select(
                *((F.rand(i) * 1000).cast("int").alias(f"c{i}") for i in range(200))
            ),
        ),
        "2 kB strings": lambda: data.saved(
            "strings", lambda: numbers(300_000).select("id", digests.alias("s"))
        ),
        "nested columns": lambda: data.saved("nested", nested),
        "CSV": lambda: data.saved("csv", text, "csv"),
        "JSON": lambda: data.saved("json", text, "json"),
        "cached input": lambda: text().cache(),
        "a join": joined,
        "2,000 partitions": lambda: spark.range(0, 20_000_000, 1, 2000).select("id", F.hex("id")),
    }


def plain(bench, job, df, n, with_scan=True):
    others = {"sort": lambda: read(peers.sort(df, n)), "expert": lambda: read(peers.expert(df, n))}
    if with_scan:
        others["df.sample"] = lambda: read(df.sample(0.0005))
    bench.compare(job, lambda: read(sr.sample(df, n)), others)


def run(bench, data):
    for name, build in shapes(data).items():
        if bench.wants(job := f"{name}, n = 1,000"):
            df = build()
            df.count()
            plain(bench, job, df, 1000)
            df.unpersist()
    orders = data.orders()
    for n in (1, 30_000):
        plain(bench, f"orders, n = {n:,}", orders, n)
    # Half of all orders would run both peers out of memory.
    fifth = orders.where("o_orderkey % 5 = 0")
    plain(bench, "900,000 orders, n = 450,000", fifth, 450_000, with_scan=False)
    costly_udf(bench, data, orders)
    designs(bench, data, orders)


def costly_udf(bench, data, orders):
    if not bench.wants(job := "a costly UDF as the weight, n = 1,000"):
        return
    calls = data.spark.sparkContext.accumulator(0)
    score = F.udf(lambda text: calls.add(1) or float(sum(map(ord, text))), "double")
    df = orders.where("o_orderkey % 15 = 0").withColumn("w", score("o_comment"))
    read(sr.sample(df, 1000, weight="w"))
    bench.note("a costly UDF", f"{calls.value / df.count():.1f} evaluations a row")
    bench.compare(
        job,
        lambda: read(sr.sample(df, 1000, weight="w")),
        {"sort": lambda: read(peers.sort(df, 1000, peers.weighted_key(F.col("w"))))},
    )


def designs(bench, data, orders):
    skewed = orders.withColumn("g", F.expr("if(o_custkey % 100 > 0, -1, o_custkey % 5000)"))
    small = shapes(data)["10,000 rows"]()
    smallest = orders.groupBy("o_orderstatus").count().agg(F.min("count"))
    customers = orders.select("o_custkey").distinct()
    fold = F.ntile(5).over(Window.partitionBy("o_orderpriority").orderBy(F.rand()))
    for job, ours, peer, theirs in [
        (
            "10,000 rows, 10 per group",
            lambda: sr.sample(small, 10, by="o_orderstatus"),
            "window",
            lambda: peers.window(small, "o_orderstatus", 10),
        ),
        (
            "skewed groups, 2,000 each",
            lambda: sr.sample(skewed, 2000, by="g"),
            "window",
            lambda: peers.window(skewed, "g", 2000),
        ),
        (
            "1% of each of 3,000 groups",
            lambda: sr.sample(orders, fraction=0.01, by="o_clerk"),
            "window",
            lambda: peers.shares_by_window(orders, "o_clerk", lambda rows: rows * 0.01),
        ),
        (
            "balance 3 classes",
            lambda: sr.balance(orders, "o_orderstatus"),
            "count, window",
            lambda: peers.window(orders, "o_orderstatus", smallest.first()[0]),
        ),
        (
            "100,000 with replacement",
            lambda: sr.sample(orders, 100_000, replace=True),
            "expert",
            lambda: peers.sort(orders.sample(True, 102_000 / orders.count()), 100_000),
        ),
        (
            "1,000 clusters",
            lambda: sr.sample(orders, 1000, cluster="o_custkey"),
            "distinct, sort, join",
            lambda: orders.join(peers.sort(customers, 1000), "o_custkey"),
        ),
        (
            "5 stratified folds by id",
            lambda: sr.assign_folds(orders, 5, by="o_orderpriority", id="o_orderkey"),
            "ntile",
            lambda: orders.withColumn("fold", fold),
        ),
    ]:
        bench.compare(
            job, lambda ours=ours: read(ours()), {peer: lambda theirs=theirs: read(theirs())}
        )
