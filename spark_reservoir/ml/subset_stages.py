"""Pipeline stages that keep a random subset of the features."""

from typing import Any

from pyspark import keyword_only
from pyspark.ml import Estimator, Model
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.param import TypeConverters
from pyspark.ml.param.shared import HasInputCol, HasInputCols, HasOutputCol
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, NumericType

from spark_reservoir.core.checks import check_new_name
from spark_reservoir.ml import vectors
from spark_reservoir.ml.stage import SeededStage, Stage, accessors, param
from spark_reservoir.ml.subsets import Strategy, Task, feature_subset
from spark_reservoir.spark.columns import (
    Field,
    extended,
    find_field,
    helper,
    without_helpers,
)

_INPUT, _OUTPUT = helper("features"), helper("subset")


class _Columns(Stage, HasInputCol, HasInputCols, HasOutputCol):
    def __init__(self) -> None:
        super().__init__()
        self._setDefault(inputCol="features")

    _, setInputCol = accessors("inputCol")
    _, setInputCols = accessors("inputCols")
    _, setOutputCol = accessors("outputCol")


class FeatureSubsetSampler(Estimator["FeatureSubsetModel"], _Columns, SeededStage):
    """Draw a subset of the features, as Spark's random forest does for a node.

    >>> df = spark.createDataFrame([(1, 2, 3, 4)], ["a", "b", "c", "d"])
    >>> model = FeatureSubsetSampler(inputCols=df.columns, outputCol="few", seed=1).fit(df)
    >>> len(model.names), model.transform(df).first().few.size
    (2, 2)

    The input is a vector column (`inputCol`) or numeric columns (`inputCols`). `strategy` and
    `task` are those of `subset_size`. The default seed is 0 in every process.
    """

    strategy = param(
        "strategy", "auto, all, sqrt, log2, onethird, a count, or a fraction in (0, 1]"
    )
    task = param("task", "classification or regression, for auto", TypeConverters.toString)
    _input_kwargs: dict[str, Any]

    @keyword_only
    def __init__(
        self,
        *,
        inputCol: str = "features",
        inputCols: list[str] | None = None,
        outputCol: str | None = None,
        strategy: Strategy = "sqrt",
        task: Task = "classification",
        seed: int | None = 0,
    ) -> None:
        super().__init__()
        self._setDefault(strategy="sqrt", task="classification")
        self.setParams(**self._input_kwargs)

    getStrategy, setStrategy = accessors("strategy")
    getTask, setTask = accessors("task")

    def _fit(self, dataset: DataFrame) -> "FeatureSubsetModel":
        model = FeatureSubsetModel().setOutputCol(self.getOutputCol())
        if self.isSet(self.inputCols):
            if self.isSet(self.inputCol):
                raise ValueError("both inputCol and inputCols are set; keep one")
            columns = [_find_number(dataset, name).name for name in self.getInputCols()]
            size, indices = len(columns), self._draw(len(columns), "inputCols")
            names = [columns[index] for index in indices]
            model.setInputCols(columns)
        else:
            field = vectors.find_vector(dataset, self.getInputCol())
            found = vectors.declared_size(field) or vectors.first_size(dataset, field)
            if found is None:
                raise ValueError(
                    f"inputCol {field.name!r} has no rows or metadata to give its size; "
                    "put a VectorSizeHint before this stage"
                )
            size, indices = found, self._draw(found, f"inputCol {field.name!r}")
            names = vectors.feature_names(field, indices)
            model.setInputCol(field.name)
        return model.setParams(inputSize=size, subsetIndices=indices, subsetNames=names)

    def _draw(self, size: int, source: str) -> list[int]:
        if not size:
            raise ValueError(f"{source} has 0 features; give it at least one")
        return feature_subset(size, self.getStrategy(), self.getSeed(), task=self.getTask())


class FeatureSubsetModel(Model, _Columns):
    """Add a vector of the drawn features, with their names and categorical metadata.

    Sparse vectors stay sparse. With `inputCols`, a null becomes NaN, so no row is dropped.
    """

    inputSize = param("inputSize", "how many features the input has", TypeConverters.toInt)
    subsetIndices = param("subsetIndices", "the features kept", TypeConverters.toListInt)
    subsetNames = param("subsetNames", "the names of those features", TypeConverters.toListString)

    @property
    def indices(self) -> list[int]:
        """The positions of the kept features in the input, ascending."""
        return list(self.getOrDefault(self.subsetIndices))

    @property
    def names(self) -> list[str]:
        """The names of the kept features."""
        return list(self.getOrDefault(self.subsetNames))

    @property
    def numFeatures(self) -> int:
        """The number of features that the input must have."""
        return int(self.getOrDefault(self.inputSize))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        check_new_name("outputCol", self.getOutputCol(), dataset.columns)
        # Spark's stages misread dotted and duplicate names, so they are given helper columns.
        if self.isSet(self.inputCols):
            rows, metadata = self._assemble(dataset)
        else:
            rows = self._slice(dataset)
            metadata = rows.schema[_OUTPUT].metadata
        output = F.col(_OUTPUT).alias(self.getOutputCol(), metadata=metadata)
        return without_helpers(rows.select("*", output))

    def _slice(self, dataset: DataFrame) -> DataFrame:
        field = vectors.find_vector(dataset, self.getInputCol())
        rows = vectors.checked(dataset, field, self.numFeatures, _INPUT)
        return vectors.slicer(_INPUT, _OUTPUT, self.indices).transform(rows)

    def _assemble(self, dataset: DataFrame) -> tuple[DataFrame, dict[str, Any]]:
        columns = self.getInputCols()
        if len(columns) != self.numFeatures:
            raise ValueError(
                f"inputCols names {len(columns)} columns, but the model was fitted on "
                f"{self.numFeatures}; name as many, or fit again"
            )
        kept = {helper(f"feature{i}"): _find_number(dataset, columns[i]) for i in self.indices}
        assembler = VectorAssembler(inputCols=list(kept), outputCol=_OUTPUT, handleInvalid="keep")
        rows = assembler.transform(extended(dataset, {n: f.column for n, f in kept.items()}))
        metadata = rows.schema[_OUTPUT].metadata
        for attributes in metadata["ml_attr"]["attrs"].values():
            for attribute in attributes:
                attribute["name"] = columns[self.indices[attribute["idx"]]]
        return rows, metadata


def _find_number(dataset: DataFrame, name: str) -> Field:
    field = find_field(dataset, "inputCols", name)
    if not isinstance(field.type, NumericType | BooleanType):
        raise TypeError(
            f"inputCols column {name!r} is a {field.type.simpleString()}, not a number; "
            "encode it, assemble a vector and use inputCol"
        )
    return field
