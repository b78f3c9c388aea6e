"""Bagging for any predictor: each member gets its own sample of rows and subset of features."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace as changed
from functools import partial
from typing import Any, ClassVar

from pyspark import keyword_only
from pyspark.ml import Estimator
from pyspark.ml.param import TypeConverters
from pyspark.sql import DataFrame

from spark_reservoir.core.checks import check_size
from spark_reservoir.core.designs.design import Design
from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.dataframe import engine
from spark_reservoir.dataframe.calls import method_for
from spark_reservoir.dataframe.designs import members
from spark_reservoir.ml import labels, vectors
from spark_reservoir.ml.bagging_models import (
    OUTPUTS,
    BaggingClassificationModel,
    BaggingModel,
    BaggingRegressionModel,
)
from spark_reservoir.ml.stage import accessors, param, value_of
from spark_reservoir.ml.subsets import Strategy, Task, feature_subsets
from spark_reservoir.ml.wrapper import Wrapper
from spark_reservoir.spark.frames import unwrap
from spark_reservoir.spark.session import described, in_other_thread

# Scoring adds steps to the query plan for each member.
MAX_MEMBERS = 1_000


class _Bagging(Wrapper):
    _TASK: ClassVar[Task]
    _MODEL: ClassVar[type[BaggingModel]]

    numEstimators = param("numEstimators", "how many members to fit", TypeConverters.toInt)
    strategy = param("strategy", "each member's features: all, sqrt, a count, a fraction and so on")
    parallelism = param("parallelism", "how many members to fit at a time", TypeConverters.toInt)

    getNumEstimators, setNumEstimators = accessors("numEstimators")
    getStrategy, setStrategy = accessors("strategy")
    getParallelism, setParallelism = accessors("parallelism")

    def __init__(self, **defaults: Any) -> None:
        super().__init__(numEstimators=10, replace=True, strategy="all", parallelism=1, **defaults)

    def _fit(self, dataset: DataFrame) -> Any:
        (rows, _), estimator, seed = unwrap(dataset), self.getEstimator(), self.getSeed()
        labels.check_kind(estimator, self._TASK)
        estimator, thresholds = labels.without_thresholds(estimator)
        design, threads = self._design(), check_size("parallelism", self.getParallelism(), 1)
        spark, name = rows.sparkSession, type(self).__name__
        with described(spark, f"{name}: sampling"):
            features = vectors.find_vector(rows, value_of(estimator, "featuresCol"), "featuresCol")
            classes = labels.check_labels(rows, estimator, self._TASK)
            size = vectors.declared_size(features) or vectors.first_size(rows, features)
            if not size:
                raise ValueError(f"featuresCol {features.name!r} has no features; give it some")
            subsets = feature_subsets(
                size, self.getStrategy(), design.members, seed, task=self._TASK
            )
            vectors.check_takes(estimator, len(subsets[0]), size)

            def fit_one(sample: members.Members, index: int) -> tuple[Any, list[int]]:
                progress = f"{name}: member {index + 1} of {design.members}"
                with described(spark, progress), sample(index) as drawn:
                    drawn, seen = labels.for_member(drawn, estimator, classes)
                    drawn = vectors.sliced(drawn, features.name, subsets[index], size)
                    return estimator.fit(drawn, self._own_seed(index)), seen

            draw = partial(members.draw, method_for(design))
            with (
                engine.run(rows, design, seed, draw) as (sample, _),
                ThreadPoolExecutor(threads) as pool,
            ):
                task = in_other_thread(spark, partial(fit_one, sample))
                models, seen = zip(*pool.map(task, range(design.members)), strict=True)
        columns = {key: value_of(estimator, key) for key in ["featuresCol", *OUTPUTS[self._TASK]]}
        model = self._MODEL(list(models)).setParams(
            inputSize=size, memberSubsets=subsets, **columns
        )
        model = model.setParams(thresholds=thresholds) if thresholds else model
        return model.setParams(classCount=classes, memberClasses=list(seen)) if classes else model

    def _design(self) -> Design:
        count = check_size("numEstimators", self.getNumEstimators(), minimum=1)
        if count > MAX_MEMBERS:
            raise ValueError(f"numEstimators is {count}; use at most {MAX_MEMBERS}")
        n, fraction, by, repeats = self.getN(), self.getFraction(), self.getBy(), self.getReplace()
        if value_of(self, "balance"):
            by = value_of(self.getEstimator(), "labelCol") if by is None else by
            design = Design.sample(n, fraction=fraction, by=by, ratio=1)
        else:
            fraction = 1 if n is None and fraction is None else fraction
            design = Design.sample(n, fraction=fraction, by=by, replace=repeats)
        return changed(design, repeats=repeats, purpose="members", members=count)

    def _own_seed(self, member: int) -> dict[Any, int]:
        """Members that shared a seed would make the same random choices."""
        estimator = self.getEstimator()
        if not estimator.hasParam("seed"):
            return {}
        # Spark's default seed differs from one process to the next, so it is left out.
        given = value_of(estimator, "seed") if estimator.isSet("seed") else "default"
        return {estimator.getParam("seed"): derive_seed(self.getSeed(), given, member) % 2**31}


class BaggingClassifier(_Bagging):
    """Fit a classifier on many samples of rows and features, and average the probabilities.

    >>> from pyspark.ml.classification import LogisticRegression
    >>> from pyspark.ml.linalg import Vectors
    >>> rows = [(i // 50, Vectors.dense(i, -i, i % 7)) for i in range(100)]
    >>> df = spark.createDataFrame(rows, ["label", "features"])
    >>> bagging = BaggingClassifier(estimator=LogisticRegression(maxIter=3), numEstimators=2)
    >>> model = bagging.setStrategy(2).fit(df)
    >>> [len(subset) for subset in model.subsets], model.transform(df).first().prediction
    ([2, 2], 0.0)

    `n`, `fraction`, `by` and `replace` are those of `sample`, and by default each member gets as
    many rows as there are. With `balance`, each class gives as many as the smallest has. `strategy`
    is that of `subset_size`. Column names come from the estimator. The default seed is 0.
    """

    _TASK, _MODEL = "classification", BaggingClassificationModel

    balance = param("balance", "draw equally many rows of each class", TypeConverters.toBoolean)
    getBalance, setBalance = accessors("balance")

    @keyword_only
    def __init__(
        self,
        *,
        estimator: "Estimator[Any] | None" = None,
        numEstimators: int = 10,
        n: int | Mapping[Any, int] | None = None,
        fraction: float | Mapping[Any, float] | None = None,
        replace: bool = True,
        by: str | list[str] | None = None,
        balance: bool = False,
        strategy: Strategy = "all",
        parallelism: int = 1,
        seed: int | None = 0,
    ) -> None:
        super().__init__(balance=False)


class BaggingRegressor(_Bagging):
    """Fit a regressor on many samples of rows and features, and average the predictions.

    >>> from pyspark.ml.linalg import Vectors
    >>> from pyspark.ml.regression import LinearRegression
    >>> df = spark.createDataFrame([(2 * i, Vectors.dense(i)) for i in range(50)], ["y", "x"])
    >>> line = LinearRegression(featuresCol="x", labelCol="y")
    >>> model = BaggingRegressor(estimator=line, numEstimators=2, n=20).fit(df)
    >>> round(model.transform(df).where("y = 8").first().prediction, 6)
    8.0

    The params are those of `BaggingClassifier`, without `balance`.
    """

    _TASK, _MODEL = "regression", BaggingRegressionModel

    @keyword_only
    def __init__(
        self,
        *,
        estimator: "Estimator[Any] | None" = None,
        numEstimators: int = 10,
        n: int | Mapping[Any, int] | None = None,
        fraction: float | Mapping[Any, float] | None = None,
        replace: bool = True,
        by: str | list[str] | None = None,
        strategy: Strategy = "all",
        parallelism: int = 1,
        seed: int | None = 0,
    ) -> None:
        super().__init__()
