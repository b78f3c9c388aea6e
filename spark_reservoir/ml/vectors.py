"""The size and feature names of a vector column."""

from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_reservoir.spark.columns import Field, find_field


def find_vector(df: DataFrame, name: str) -> Field:
    field = find_field(df, "inputCol", name)
    if not isinstance(field.type, VectorUDT):
        raise TypeError(
            f"inputCol {name!r} is a {field.type.simpleString()}, not a vector; "
            "build one with VectorAssembler, or use inputCols"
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


def of_size(field: Field, size: int) -> Column:
    """The vector, or an error at the action. Slicing one of another size would pass unnoticed."""
    found = F.coalesce(_size(field.column).cast("string"), F.lit("null"))
    before, after = wrong_size(field.name, "\0", size).split("\0", 1)
    error = F.raise_error(F.concat(F.lit(before), found, F.lit(after)))
    return F.when(_size(field.column) == size, field.column).otherwise(error)


def wrong_size(name: str, found: object, expected: int) -> str:
    return (
        f"inputCol {name!r} holds a vector of size {found}, but the model was fitted on size "
        f"{expected}; build the features the same way, or fit again"
    )


def _size(vector: Column) -> Column:
    parts = F.unwrap_udt(vector)  # a sparse vector has a size, and a dense one only values
    return F.coalesce(parts["size"], F.array_size(parts["values"]))
