"""The main jobs on TPC-H lineitem: 18 million rows of 16 columns."""

from pyspark.sql import functions as F

import spark_reservoir as sr
from benchmarks import peers
from benchmarks.timing import read

ID = ["l_orderkey", "l_linenumber"]


def run(bench, data):
    df = data.lineitem()
    rows = df.count()
    read(df.sample(0.001))

    for n, target in [(1000, {"sort": 3, "df.sample": 1 / 1.1}), (1_000_000, {"sort": 10})]:
        bench.compare(
            f"n = {n:,}",
            lambda n=n: read(sr.sample(df, n)),
            {
                "sort": lambda n=n: read(peers.sort(df, n)),
                "expert": lambda n=n: read(peers.expert(df, n)),
                "df.sample": lambda n=n: read(df.sample(n / rows)),
            },
            target,
        )
    for by, groups, n, target in [
        ("l_shipmode", 7, 1000, 10),
        ("l_suppkey", 30_000, 5, 5),
        ("l_partkey", 600_000, 2, 2),
    ]:
        others = {"window": lambda by=by, n=n: read(peers.window(df, by, n))}
        if groups == 7:
            others["min_by"] = lambda by=by, n=n: read(peers.min_by(df, by, n))
        bench.compare(
            f"{n:,} in each of {groups:,} groups",
            lambda by=by, n=n: read(sr.sample(df, n, by=by)),
            others,
            {"window": target},
        )
    bench.compare(
        "weighted, n = 1,000",
        lambda: read(sr.sample(df, 1000, weight="l_extendedprice")),
        {"sort": lambda: read(peers.sort(df, 1000, peers.weighted_key(F.col("l_extendedprice"))))},
        {"sort": 3},
    )
    bench.compare(
        "by id, n = 1,000",
        lambda: read(sr.sample(df, 1000, id=ID)),
        {"sort": lambda: read(peers.sort(df, 1000, F.xxhash64(*ID)))},
        {"sort": 3},
    )
    for name, options, target in [
        ("by id", {"id": ID}, 2),
        ("stable", {"id": ID, "stable": True, "seed": 1}, 2),
        ("no id", {}, 1),
    ]:
        bench.compare(
            f"80/20 split, {name}",
            lambda options=options: read(*sr.split(df, [0.8, 0.2], **options)),
            {"randomSplit": lambda: read(*df.randomSplit([0.8, 0.2]))},
            {"randomSplit": target},
        )
