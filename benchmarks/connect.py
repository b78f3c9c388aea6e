"""The same calls through Spark Connect."""

import spark_reservoir as sr
from benchmarks import peers, wide
from benchmarks.timing import read


def run(bench, data):
    df = data.lineitem()
    wide.plain(bench, "Connect, lineitem, n = 1,000", df, 1000)
    wide.plain(
        bench, "Connect, 10,000 rows, n = 1,000", wide.shapes(data)["10,000 rows"](), 1000, False
    )
    orders = data.orders()
    bench.compare(
        "Connect, orders, 1,000 in each of 5 groups",
        lambda: read(sr.sample(orders, 1000, by="o_orderpriority")),
        {"window": lambda: read(peers.window(orders, "o_orderpriority", 1000))},
    )
