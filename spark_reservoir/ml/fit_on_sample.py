"""An estimator that trains on a sample and scores every row."""

from collections.abc import Mapping
from typing import Any

from pyspark import keyword_only
from pyspark.ml import Estimator, Pipeline
from pyspark.ml.param import Params, TypeConverters
from pyspark.sql import DataFrame

from spark_reservoir import sampling
from spark_reservoir.core.checks import describe
from spark_reservoir.core.design import Design
from spark_reservoir.ml.stage import SeededStage, param


# Spark's tuners look for nested params only inside the classes that they know. Being a Pipeline of
# one stage is what lets a CrossValidator with a grid over the wrapped estimator be saved.
class FitOnSample(SeededStage, Pipeline):  # type: ignore[misc]
    """Fit an estimator on an exact, stratified or balanced sample, and return its model.

    >>> from pyspark.ml.feature import StringIndexer
    >>> df = spark.range(1000).selectExpr("id % 3 AS shop")
    >>> indexer = StringIndexer(inputCol="shop", outputCol="index")
    >>> FitOnSample(estimator=indexer, n=5, by="shop").fit(df).transform(df).count()
    1000

    `n`, `fraction` and `by` are those of `sample`. `balance=True` takes `balance`'s sample of `by`
    instead. `inclusionCol` adds each row's chance p to the training rows: weigh them by 1 / p to
    correct for the sampling. The default seed is 0 in every process.
    """

    estimator = param("estimator", "the estimator to fit on the sample")
    n = param("n", "rows to draw; with by, rows per group or {group: rows}")
    fraction = param("fraction", "in place of n, the exact share of rows to draw")
    by = param("by", "the column or columns whose values form groups")
    balance = param("balance", "cut every group to the smallest's size", TypeConverters.toBoolean)
    inclusionCol = param(
        "inclusionCol", "adds each training row's inclusion probability", TypeConverters.toString
    )
    stages = None  # type: ignore[assignment]

    @keyword_only
    def __init__(
        self,
        *,
        estimator: "Estimator[Any] | None" = None,
        n: int | Mapping[Any, int] | None = None,
        fraction: float | Mapping[Any, float] | None = None,
        by: str | list[str] | None = None,
        balance: bool = False,
        inclusionCol: str | None = None,
        seed: int | None = 0,
    ) -> None:
        given = self._input_kwargs  # Pipeline's constructor replaces them
        super().__init__()
        self._setDefault(balance=False)
        self.setParams(**given)

    def getEstimator(self) -> "Estimator[Any]":
        estimator = self._optional("estimator")
        if not isinstance(estimator, Estimator):
            raise TypeError(
                f"estimator must be an Estimator, got {describe(estimator)}; "
                "pass one such as LogisticRegression()"
            )
        return estimator

    def setEstimator(self, value: "Estimator[Any]") -> "FitOnSample":
        return self.setParams(estimator=value)

    def getN(self) -> Any:
        return self._optional("n")

    def setN(self, value: int | Mapping[Any, int] | None) -> "FitOnSample":
        return self.setParams(n=value)

    def getFraction(self) -> Any:
        return self._optional("fraction")

    def setFraction(self, value: float | Mapping[Any, float] | None) -> "FitOnSample":
        return self.setParams(fraction=value)

    def getBy(self) -> Any:
        return self._optional("by")

    def setBy(self, value: str | list[str] | None) -> "FitOnSample":
        return self.setParams(by=value)

    def getBalance(self) -> bool:
        return bool(self.getOrDefault(self.balance))

    def setBalance(self, value: bool) -> "FitOnSample":
        return self.setParams(balance=value)

    def getInclusionCol(self) -> Any:
        return self._optional("inclusionCol")

    def setInclusionCol(self, value: str | None) -> "FitOnSample":
        return self.setParams(inclusionCol=value)

    def getStages(self) -> list[Any]:
        """The wrapped estimator, as Spark's tuners ask for it."""
        return [self.getEstimator()]

    def copy(self, extra: Any = None) -> "FitOnSample":
        """Copy this stage and the wrapped estimator, applying `extra` to both."""
        copied = Params.copy(self, extra)
        if copied.isSet(copied.estimator):
            copied.setEstimator(copied.getEstimator().copy(extra))
        return copied

    @property
    def _to_java(self) -> Any:
        raise AttributeError("FitOnSample has no JVM twin")  # Spark asks with hasattr

    def _fit(self, dataset: DataFrame) -> Any:
        estimator = self.getEstimator()
        design = Design.sample(
            self.getN(),
            fraction=self.getFraction(),
            ratio=1 if self.getBalance() else None,
            by=self.getBy(),
            inclusion_col=self.getInclusionCol(),
        )
        return estimator.fit(sampling.draw(dataset, design, self.getSeed()))
