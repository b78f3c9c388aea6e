"""What the stages that fit another estimator on samples share."""

from typing import Any, TypeVar

from pyspark.ml import Estimator, Pipeline
from pyspark.ml.param import Params, TypeConverters

from spark_reservoir.core.checks import describe
from spark_reservoir.ml.stage import SeededStage, accessors, param, value_of

W = TypeVar("W", bound="Wrapper")


# Spark's tuners look for nested params only inside the classes that they know. Being a Pipeline of
# one stage is what lets a CrossValidator with a grid over the wrapped estimator be saved.
class Wrapper(SeededStage, Pipeline):  # type: ignore[misc]
    estimator = param("estimator", "the estimator to fit on a sample")
    n = param("n", "rows to draw; with by, rows per group or {group: rows}")
    fraction = param("fraction", "in place of n, the exact share of rows to draw")
    by = param("by", "the column or columns whose values form groups")
    replace = param("replace", "draw with replacement", TypeConverters.toBoolean)
    stages = None  # type: ignore[assignment]

    _, setEstimator = accessors("estimator")
    getN, setN = accessors("n")
    getFraction, setFraction = accessors("fraction")
    getBy, setBy = accessors("by")
    getReplace, setReplace = accessors("replace")

    def __init__(self, **defaults: Any) -> None:
        given = self._input_kwargs  # Pipeline's constructor replaces them
        super().__init__()
        self._setDefault(**defaults)
        self.setParams(**given)

    def getEstimator(self) -> "Estimator[Any]":
        estimator = value_of(self, "estimator")
        if not isinstance(estimator, Estimator):
            raise TypeError(
                f"estimator must be an Estimator, got {describe(estimator)}; "
                "pass one such as LogisticRegression()"
            )
        return estimator

    def getStages(self) -> list[Any]:
        """The wrapped estimator, as Spark's tuners ask for it."""
        return [self.getEstimator()]

    def copy(self: W, extra: Any = None) -> W:
        """Copy this stage and the wrapped estimator, applying `extra` to both."""
        copied = Params.copy(self, extra)
        if copied.isSet(copied.estimator):
            copied.setParams(estimator=copied.getEstimator().copy(extra))
        return copied

    @property
    def _to_java(self) -> Any:
        raise AttributeError(f"{type(self).__name__} has no JVM twin")  # Spark asks with hasattr
