"""What an ensemble needs to know about its estimator's labels, for all rows and for one member."""

from math import isfinite
from typing import Any

from pyspark.ml.classification import Classifier, OneVsRest
from pyspark.ml.regression import Regressor
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType

from spark_reservoir.ml.stage import value_of
from spark_reservoir.ml.subsets import Task
from spark_reservoir.spark.columns import find_field, find_number

# Every member gives each row a probability for each class.
MAX_CLASSES = 10_000


def check_kind(estimator: Any, task: Task) -> None:
    name = type(estimator).__name__
    if not all(map(estimator.hasParam, ["featuresCol", "labelCol", "predictionCol"])):
        raise TypeError(
            f"estimator is a {name}, which does not predict a label from features; pass a "
            "classifier or regressor, and put any other stages before this one"
        )
    scores = estimator.hasParam("rawPredictionCol") or estimator.hasParam("probabilityCol")
    if task == "classification" and (isinstance(estimator, Regressor) or not scores):
        raise TypeError(f"estimator is a {name}, which is no classifier; use BaggingRegressor")
    if task == "regression" and isinstance(estimator, Classifier | OneVsRest):
        raise TypeError(f"estimator is a {name}, which is a classifier; use BaggingClassifier")


def without_thresholds(estimator: Any) -> tuple[Any, list[float] | None]:
    """Thresholds apply to the ensemble's probabilities, as a member may lack some classes."""
    names = [n for n in ("thresholds", "threshold") if estimator.hasParam(n) and estimator.isSet(n)]
    if not names or not estimator.hasParam("thresholds"):
        return estimator, None
    plain = estimator.copy()
    for name in names:
        plain.clear(plain.getParam(name))
    return plain, list(estimator.getThresholds())


def check_labels(df: DataFrame, estimator: Any, task: Task) -> int:
    """Check every label, and return the number of classes. A regression has 0."""
    field = find_field(df, "labelCol", value_of(estimator, "labelCol"))
    if not isinstance(field.type, NumericType):
        raise TypeError(
            f"labelCol {field.name!r} is a {field.type.simpleString()}, not a number; "
            "cast it to double, or put a StringIndexer before this stage"
        )
    if weight := value_of(estimator, "weightCol"):
        find_number(df, "weightCol", weight)
    label = field.column.cast("double")
    facts = [F.count("*"), F.count(label), F.min(label), F.max(label), F.max(label % 1)]
    ((rows, present, low, high, fraction),) = df.select(*facts).collect()
    if not rows:
        raise ValueError("the input has no rows, so there is nothing to fit; give it some")
    if present < rows or not (isfinite(low) and isfinite(high)):
        raise ValueError(f"labelCol {field.name!r} holds null, NaN or infinity; filter those out")
    if task == "regression":
        return 0
    if low < 0 or fraction or high >= MAX_CLASSES:
        raise ValueError(
            f"labelCol {field.name!r} must number the classes 0, 1, 2 and so on, up to "
            f"{MAX_CLASSES:,}, but runs from {low:g} to {high:g}; put a StringIndexer before this "
            "stage, or use BaggingRegressor"
        )
    declared = (field.metadata or {}).get("ml_attr", {})
    return max(int(high) + 1, declared.get("num_vals", 2), len(declared.get("vals", ())))


def for_member(rows: DataFrame, estimator: Any, classes: int) -> tuple[DataFrame, list[int]]:
    """Number the classes in a member's rows without gaps, and list which those are.

    Spark's classifiers differ in what they make of a missing class, and some fail on it.
    """
    name = value_of(estimator, "labelCol")
    label = find_field(rows, "labelCol", name).column.cast("int" if classes else "boolean")
    (seen,) = rows.select(F.sort_array(F.collect_set(label))).collect()[0]
    if not seen:
        raise ValueError("each member's sample has no rows; raise n or fraction")
    if not classes:
        return rows, []
    place = (
        label if len(seen) == classes else F.call_function("array_position", F.lit(seen), label) - 1
    )
    numbered = rows.withColumn(name, place.cast("double"))
    return numbered.withMetadata(name, nominal(max(len(seen), 2))), seen


def nominal(classes: int) -> dict[str, Any]:
    """The metadata by which Spark's stages know a column of class numbers."""
    return {"ml_attr": {"type": "nominal", "num_vals": classes}}
