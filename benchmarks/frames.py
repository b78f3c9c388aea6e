"""pandas frames of 5 million rows and of 10,000, without Spark."""

import numpy as np
import pandas as pd

import spark_reservoir as sr


def run(bench, _data):
    rng, size = np.random.default_rng(1), 5_000_000
    df = pd.DataFrame({"id": np.arange(size), "g": rng.integers(100_000, size=size)})
    df = df.assign(w=rng.random(size))
    small = df[:10_000].assign(g=df.id % 10)
    for job, ours, theirs, target in [
        (
            "5 in each of 100,000 groups",
            lambda: sr.sample(df, 5, by="g"),
            lambda: df.groupby("g").sample(5),
            5,
        ),
        ("n = 1,000", lambda: sr.sample(df, 1000), lambda: df.sample(1000), None),
        (
            "weighted, n = 1,000",
            lambda: sr.sample(df, 1000, weight="w"),
            lambda: df.sample(1000, weights="w"),
            None,
        ),
        (
            "80/20 split",
            lambda: sr.split(df, [0.8, 0.2]),
            lambda: df.drop(df.sample(frac=0.8).index),
            None,
        ),
        ("shuffle", lambda: sr.shuffle(df), lambda: df.sample(frac=1), None),
        (
            "10,000 rows, 5 in each of 10 groups",
            lambda: sr.sample(small, 5, by="g"),
            lambda: small.groupby("g").sample(5),
            None,
        ),
    ]:
        bench.compare(job, ours, {"pandas": theirs}, {"pandas": target})
