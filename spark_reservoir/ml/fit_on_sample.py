"""An estimator that trains on a sample and scores every row."""

from collections.abc import Mapping
from typing import Any

from pyspark import keyword_only
from pyspark.ml import Estimator, Pipeline
from pyspark.ml.classification import OneVsRest
from pyspark.ml.param import TypeConverters
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir import sampling
from spark_reservoir.core.designs.design import Design
from spark_reservoir.ml.stage import accessors, param, value_of
from spark_reservoir.ml.wrapper import Wrapper
from spark_reservoir.spark.columns import find_number, quoted

# These are no helper names, since the sampler drops those from its result.
_CHANCE, _WEIGHT = "spark_reservoir_p", "spark_reservoir_weight"


class FitOnSample(Wrapper):
    """Fit an estimator on an exact, stratified or balanced sample, and return its model.

    >>> from pyspark.ml.feature import StringIndexer
    >>> df = spark.range(1000).selectExpr("id % 3 AS shop")
    >>> indexer = StringIndexer(inputCol="shop", outputCol="index")
    >>> FitOnSample(estimator=indexer, n=5, by="shop").fit(df).transform(df).count()
    1000

    The sample is that of `sample` with the same arguments, or with `balance=True` that of
    `balance`. `reweight=True` corrects for the sampling: it weighs each training row by 1 / p,
    where p is the row's chance. The default seed is 0 in every process.
    """

    balance = param("balance", "cut every group to the smallest's size", TypeConverters.toBoolean)
    ratio = param("ratio", "with balance, how many times the smallest a group may be")
    oversample = param("oversample", "repeat rows to fill quotas", TypeConverters.toBoolean)
    weight = param("weight", "draw rows in proportion to this column", TypeConverters.toString)
    id = param("id", "the column or columns that identify a row")
    cluster = param("cluster", "draw values of these columns, with all of their rows")
    reweight = param("reweight", "weigh each training row by 1 / p", TypeConverters.toBoolean)
    inclusionCol = param(
        "inclusionCol", "adds each training row's inclusion probability", TypeConverters.toString
    )

    getBalance, setBalance = accessors("balance")
    getRatio, setRatio = accessors("ratio")
    getOversample, setOversample = accessors("oversample")
    getWeight, setWeight = accessors("weight")
    getId, setId = accessors("id")
    getCluster, setCluster = accessors("cluster")
    getReweight, setReweight = accessors("reweight")
    getInclusionCol, setInclusionCol = accessors("inclusionCol")

    @keyword_only
    def __init__(
        self,
        *,
        estimator: "Estimator[Any] | None" = None,
        n: int | Mapping[Any, int] | None = None,
        fraction: float | Mapping[Any, float] | None = None,
        by: str | list[str] | None = None,
        balance: bool = False,
        ratio: float = 1,
        oversample: bool = False,
        replace: bool = False,
        weight: str | None = None,
        id: str | list[str] | None = None,
        cluster: str | list[str] | None = None,
        reweight: bool = False,
        inclusionCol: str | None = None,
        seed: int | None = 0,
    ) -> None:
        super().__init__(balance=False, ratio=1, oversample=False, replace=False, reweight=False)

    def _fit(self, dataset: DataFrame) -> Any:
        estimator, design = self.getEstimator(), self._design()
        if not self.getReweight():
            return estimator.fit(sampling.draw(dataset, design, self.getSeed()))
        last = _last_stage(estimator)
        if not last.hasParam("weightCol"):
            raise TypeError(
                f"reweight needs an estimator with a weightCol, and {type(last).__name__} has "
                "none; drop reweight, use another estimator, or move the stages after it outside"
            )
        inner = last.getClassifier() if isinstance(last, OneVsRest) else last
        given = value_of(last, "weightCol") or value_of(inner, "weightCol")
        weight = find_number(dataset, "weightCol", given).column if given else F.lit(1)
        name, chance = given or _WEIGHT, F.col(quoted(design.inclusion_col or ""))
        drawn = sampling.draw(dataset, design, self.getSeed())
        drawn = drawn.withColumn(name, weight / chance).withMetadata(name, {_WEIGHT: True})
        model = estimator.fit(drawn, {last.weightCol: name})
        if given:
            if (
                last is not estimator
                and _WEIGHT not in model.transform(drawn).schema[name].metadata
            ):
                raise ValueError(
                    f"a stage of the pipeline replaces weightCol {name!r}, which undoes reweight; "
                    "put that stage before FitOnSample"
                )
            return model
        if (fitted := _last_stage(model)).hasParam("weightCol"):
            fitted.clear(fitted.weightCol)  # or `evaluate` would look for that column in new rows
        return model

    def _design(self) -> Design:
        if self.getRatio() != 1 and not self.getBalance():
            raise ValueError(f"ratio is {self.getRatio()}, which needs balance; set balance=True")
        if self.getReweight() and self.getReplace():
            raise ValueError("reweight cannot be combined with replace, which gives no p; drop one")
        return Design.sample(
            self.getN(),
            fraction=self.getFraction(),
            ratio=self.getRatio() if self.getBalance() else None,
            by=self.getBy(),
            weight=self.getWeight(),
            replace=self.getReplace(),
            oversample=self.getOversample(),
            id=self.getId(),
            cluster=self.getCluster(),
            inclusion_col=self.getInclusionCol() or (_CHANCE if self.getReweight() else None),
        )


def _last_stage(stage: Any) -> Any:
    """The predictor at the end of a pipeline or its model, or else the stage itself."""
    stages = stage.getStages() if isinstance(stage, Pipeline) else getattr(stage, "stages", None)
    return _last_stage(stages[-1]) if stages else stage
