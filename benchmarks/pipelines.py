"""Folds over mixed clusters beside scikit-learn, and bagging beside a loop."""

from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler, VectorSlicer
from pyspark.sql import functions as F
from sklearn.model_selection import StratifiedGroupKFold

import spark_reservoir as sr
from benchmarks.timing import read
from spark_reservoir import ml


def run(bench, data):
    spark = data.spark
    if bench.wants(job := "5 folds by rows over 100,000 clusters, 1M rows"):
        user = "int(pow(rand(1), 1.5) * 100000) AS user"
        df = data.saved("users", lambda: spark.range(10**6).selectExpr(user, "int(rand(2) * 3) y"))
        local = df.toPandas()
        bench.compare(
            job,
            lambda: read(sr.assign_folds(df, 5, by="y", cluster="user", unit="rows")),
            {
                "scikit-learn": lambda: list(
                    StratifiedGroupKFold(5).split(local, local.y, local.user)
                )
            },
            {"scikit-learn": 10},
        )

    def vectors():
        wide = spark.range(0, 10**7, 1, 8).select(*(F.rand(i).alias(f"x{i}") for i in range(16)))
        assembled = VectorAssembler(inputCols=wide.columns, outputCol="features").transform(wide)
        return assembled.selectExpr("features", "double(x0 + x1 + rand(99) > 1.5) AS label")

    def loop(df, estimator):
        for subset in ml.feature_subsets(16, 0.5, 20):
            slicer = VectorSlicer(inputCol="features", outputCol="few", indices=subset)
            estimator.fit(slicer.transform(df.sample(True, 0.001)), {estimator.featuresCol: "few"})

    if bench.wants(job := "bagging: 20 members of 10,000 rows from 10M"):
        rows, regression = data.saved("labelled", vectors), LogisticRegression(maxIter=20)
        bagging = ml.BaggingClassifier(
            estimator=regression, numEstimators=20, n=10_000, strategy=0.5
        )
        peers = {"a loop": lambda: loop(rows, regression)}
        bench.compare(job, lambda: bagging.fit(rows), peers, {"a loop": 3})
