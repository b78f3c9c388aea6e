"""Fitted ensembles. Each member adds its own steps to the query, so scoring stays in the JVM."""

from typing import Any, ClassVar, TypeVar

from pyspark.ml import Model
from pyspark.ml.classification import OneVsRestModel
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.param import TypeConverters
from pyspark.ml.param.shared import (
    HasFeaturesCol,
    HasPredictionCol,
    HasProbabilityCol,
    HasRawPredictionCol,
    HasThresholds,
)
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.checks import check_new_name, check_size
from spark_reservoir.ml import vectors
from spark_reservoir.ml.labels import nominal
from spark_reservoir.ml.stage import Stage, accessors, param, value_of
from spark_reservoir.ml.subsets import Task
from spark_reservoir.spark.columns import extended, helper, without_helpers
from spark_reservoir.spark.session import with_columns_of, with_short_plan
from spark_reservoir.spark.sql import INFINITY, literal

M = TypeVar("M", bound="BaggingModel")

OUTPUTS: dict[Task, list[str]] = {
    "classification": ["rawPredictionCol", "probabilityCol", "predictionCol"],
    "regression": ["predictionCol"],
}
# Some members can add these too.
_OTHER_OUTPUTS = ["leafCol", "varianceCol", "linkPredictionCol", "quantilesCol"]
# For each of OUTPUTS, its values and its metadata.
_Outputs = dict[str, tuple[Column, dict[str, Any]]]
_MEMBERS_PER_PLAN = 5
_FEATURES, _SUM = helper("features"), helper("sum")


class BaggingModel(Model, Stage, HasFeaturesCol, HasPredictionCol):
    _TASK: ClassVar[Task]

    inputSize = param("inputSize", "how many features the input has", TypeConverters.toInt)
    memberSubsets = param("memberSubsets", "the features of each member")

    _, setFeaturesCol = accessors("featuresCol")
    _, setPredictionCol = accessors("predictionCol")

    def __init__(self, models: list[Any] | None = None) -> None:
        super().__init__()
        self.models = models or []

    @property
    def subsets(self) -> list[list[int]]:
        """For each of `models`, the positions of its features in the input, ascending."""
        return [list(subset) for subset in self.getOrDefault(self.memberSubsets)]

    @property
    def numFeatures(self) -> int:
        return int(self.getOrDefault(self.inputSize))

    def first(self: M, count: int) -> M:
        """The ensemble of only the first members, to see how many are worth their cost."""
        check_size("count", count, minimum=1)
        fewer = self.copy()
        fewer.models = self.models[:count]
        for name in ("memberSubsets", "memberClasses"):
            if self.hasParam(name):
                fewer.setParams(**{name: self.getOrDefault(name)[:count]})
        return fewer

    def _transform(self, dataset: DataFrame) -> DataFrame:
        names = {key: name for key in OUTPUTS[self._TASK] if (name := value_of(self, key))}
        for key, name in names.items():
            check_new_name(key, name, dataset.columns)
        field = vectors.find_vector(dataset, self.getFeaturesCol(), "featuresCol")
        rows = vectors.checked(dataset, field, self.numFeatures, _FEATURES)
        scores = []
        for index, (model, subset) in enumerate(zip(self.models, self.subsets, strict=True)):
            few, score = _FEATURES, helper(f"score{index}")
            if len(subset) < self.numFeatures:
                few = helper(f"features{index}")
                rows = vectors.slicer(_FEATURES, few, subset).transform(rows)
            columns = dict.fromkeys([*OUTPUTS["classification"], *_OTHER_OUTPUTS], "")
            columns |= {"featuresCol": few, self._score_of(model): score}
            stages = [model]
            if isinstance(model, OneVsRestModel):  # it reads the raw scores of its own models
                stages, columns["rawPredictionCol"] = [model, *model.models], helper(f"raw{index}")
            params = {s.getParam(k): v for s in stages for k, v in columns.items() if s.hasParam(k)}
            rows = model.transform(rows, params)
            scores.append(score)
            if len(scores) % _MEMBERS_PER_PLAN == 0:
                rows = with_short_plan(rows)
        rows, outputs = self._combined(rows, scores)
        added = (outputs[key][0].alias(n, metadata=outputs[key][1]) for key, n in names.items())
        return with_columns_of(dataset, without_helpers(rows.select("*", *added)))

    def _score_of(self, model: Any) -> str:
        return "predictionCol"

    def _combined(self, rows: DataFrame, scores: list[str]) -> tuple[DataFrame, _Outputs]:
        raise NotImplementedError


class BaggingRegressionModel(BaggingModel):
    """Predicts the mean of its `models`' predictions, each from its own of `subsets`."""

    _TASK = "regression"

    def _combined(self, rows: DataFrame, scores: list[str]) -> tuple[DataFrame, _Outputs]:
        total = f"aggregate(array({', '.join(scores)}), 0D, (sum, score) -> sum + score)"
        return rows, {"predictionCol": (F.expr(f"{total} / {len(scores)}"), {})}


class BaggingClassificationModel(
    BaggingModel, HasRawPredictionCol, HasProbabilityCol, HasThresholds
):
    """Averages its `models`' probabilities, or counts their votes if they give none.

    `rawPrediction` is the sum over the members, as in Spark's random forest. The prediction is the
    class with the greatest probability, each divided by its entry in `thresholds` if that is set.
    """

    _TASK = "classification"

    classCount = param("classCount", "how many classes there are", TypeConverters.toInt)
    memberClasses = param("memberClasses", "the classes in each member's rows")

    _, setRawPredictionCol = accessors("rawPredictionCol")
    _, setProbabilityCol = accessors("probabilityCol")
    _, setThresholds = accessors("thresholds")

    @property
    def numClasses(self) -> int:
        return int(self.getOrDefault(self.classCount))

    @property
    def classes(self) -> list[list[int]]:
        """For each of `models`, the classes that it saw. It numbers them from 0, without gaps."""
        return [list(seen) for seen in self.getOrDefault(self.memberClasses)]

    def _score_of(self, model: Any) -> str:
        return "probabilityCol" if model.hasParam("probabilityCol") else "predictionCol"

    def _combined(self, rows: DataFrame, scores: list[str]) -> tuple[DataFrame, _Outputs]:
        count = self.numClasses
        if self._score_of(self.models[0]) == "probabilityCol":
            own = [vector_to_array(F.col(score)) for score in scores]
        else:
            votes = f"transform(sequence(0, {count - 1}), class -> double(class = {{}}))"
            own = [F.expr(votes.format(score)) for score in scores]
        chances = F.array(*map(self._for_all_classes, own, self.classes))
        zeros = F.array_repeat(F.lit(0.0), count)
        total = F.aggregate(chances, zeros, lambda a, b: F.zip_with(a, b, lambda x, y: x + y))
        sized = {"ml_attr": {"num_attrs": count}}
        mean = array_to_vector(F.expr(f"transform({_SUM}, x -> x / {len(scores)})"))
        merit = _SUM
        if thresholds := value_of(self, "thresholds"):
            if len(thresholds) != count:
                raise ValueError(
                    f"thresholds is {thresholds}; give one for each of {count} classes"
                )
            each = f"array({', '.join(map(literal, thresholds))})"
            merit = f"zip_with({_SUM}, {each}, (p, t) -> if(t = 0, {INFINITY}, p / t))"
        best = F.expr(f"double(array_position({merit}, array_max({merit})) - 1)")
        return extended(rows, {_SUM: total}), {
            "rawPredictionCol": (array_to_vector(F.col(_SUM)), sized),
            "probabilityCol": (mean, sized),
            "predictionCol": (best, nominal(count)),
        }

    def _for_all_classes(self, chances: Column, seen: list[int]) -> Column:
        """A class that a member never saw has the chance 0."""
        if len(seen) == self.numClasses:
            return chances
        # A neural network keeps an output for each class, so the member's own are scaled to 1.
        own = F.slice(chances, 1, len(seen)) if len(seen) > 1 else F.array(F.lit(1.0))
        total = F.aggregate(own, F.lit(0.0), lambda a, b: a + b)
        by_class = F.map_from_arrays(
            F.lit(seen), F.transform(own, lambda x: F.try_divide(x, total))
        )
        every = F.sequence(F.lit(0), F.lit(self.numClasses - 1))
        return F.transform(every, lambda c: F.coalesce(F.try_element_at(by_class, c), F.lit(0.0)))
