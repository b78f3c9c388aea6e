"""The size and feature names of a vector column, and subsets of its features."""

from typing import Any

from pyspark.ml.feature import VectorSlicer
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_reservoir.ml.stage import value_of
from spark_reservoir.spark.columns import Field, extended, find_field, helper

_ALL, _FEW = helper("all_features"), helper("few_features")


def find_vector(df: DataFrame, name: str, argument: str = "inputCol") -> Field:
    field = find_field(df, argument, name)
    if not isinstance(field.type, VectorUDT):
        raise TypeError(
            f"{argument} {name!r} is a {field.type.simpleString()}, not a vector; "
            "build one with VectorAssembler" + ", or use inputCols" * (argument == "inputCol")
        )
    return field


def declared_size(field: Field) -> int | None:
    size = (field.metadata or {}).get("ml_attr", {}).get("num_attrs")
    return None if size is None or size < 0 else int(size)


def first_size(df: DataFrame, field: Field) -> int | None:
    """The size of the first vector, if there is one. This runs a job."""
    if df.isStreaming:
        return None
    rows = df.where(field.column.isNotNull()).select(_size(field.column)).head(1)
    return int(rows[0][0]) if rows else None


def feature_names(field: Field, indices: list[int]) -> list[str]:
    """Names from the column's metadata. Unnamed features are named as VectorAssembler does."""
    kinds = (field.metadata or {}).get("ml_attr", {}).get("attrs", {})
    names = {attr["idx"]: attr.get("name") for attrs in kinds.values() for attr in attrs}
    return [names.get(index) or f"{field.name}_{index}" for index in indices]


def checked(df: DataFrame, field: Field, size: int, name: str) -> DataFrame:
    """Add the vectors under this name, or fail now or at the action if one has another size."""
    declared = declared_size(field)
    found = first_size(df, field) if declared is None else declared
    if found not in (None, size):
        raise ValueError(_wrong_size(field.name, found, size))
    return extended(df, {name: _of_size(field, size) if declared is None else field.column})


def check_takes(estimator: Any, count: int, size: int) -> None:
    """Some params count or number the features, and a member gets only `count` of the `size`."""
    layers = value_of(estimator, "layers")
    if layers and layers[0] != count:
        raise ValueError(f"layers is {layers}, but a member has {count} features; start with that")
    for name in ("featureIndex", "lowerBoundsOnCoefficients", "upperBoundsOnCoefficients"):
        if count < size and estimator.hasParam(name) and estimator.isSet(name):
            raise ValueError(
                f"{name} goes by a feature's position, which differs from one member to the next; "
                "drop it, or use strategy='all'"
            )


def slicer(source: str, target: str, indices: list[int]) -> VectorSlicer:
    """Give it helper columns, since Spark's stages misread dotted and duplicate names."""
    return VectorSlicer(inputCol=source, outputCol=target, indices=indices)


def sliced(df: DataFrame, name: str, indices: list[int], size: int) -> DataFrame:
    """Keep only these features in the column, with their metadata."""
    if len(indices) == size:
        return df
    field = find_vector(df, name)
    vector = _of_size(field, size) if declared_size(field) is None else field.column
    rows = slicer(_ALL, _FEW, indices).transform(extended(df, {_ALL: vector}))
    return rows.withColumn(name, F.col(_FEW)).drop(_ALL, _FEW)


def _of_size(field: Field, size: int) -> Column:
    """The vector, or an error at the action. Slicing one of another size would pass unnoticed."""
    found = F.coalesce(_size(field.column).cast("string"), F.lit("null"))
    before, after = _wrong_size(field.name, "\0", size).split("\0", 1)
    error = F.raise_error(F.concat(F.lit(before), found, F.lit(after)))
    return F.when(_size(field.column) == size, field.column).otherwise(error)


def _wrong_size(name: str, found: object, expected: int) -> str:
    return (
        f"column {name!r} holds a vector of size {found}, but the model was fitted on size "
        f"{expected}; build the features the same way, or fit again"
    )


def _size(vector: Column) -> Column:
    parts = F.unwrap_udt(vector)  # a sparse vector has a size, and a dense one only values
    return F.coalesce(parts["size"], F.array_size(parts["values"]))
