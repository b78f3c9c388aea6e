"""The columns that a store holds, and those that it accepts."""

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.spark.columns import nested_types

STORED_KEYS = {KEY: "_reservoir_key", TIE: "_reservoir_tie"}
# In format 2, a row that has a group's hash here is that group's threshold.
THRESHOLD_OF = "_reservoir_threshold_of"


def check_columns(held: DataFrame | None, offered: DataFrame, source: str) -> None:
    """Offered rows may add columns, and must bring the held ones as they are."""
    try:
        schema = offered.schema
    except ValueError as error:
        # PySpark 3.5 cannot read the schema of a DataFrame that holds a calendar interval.
        raise ValueError(
            f"{source} has a column that a store cannot hold ({error}); cast it to string"
        ) from None
    types: dict[str, str] = {}
    for field in schema:
        if field.name.lower() in (*STORED_KEYS.values(), THRESHOLD_OF, *map(str.lower, types)):
            raise ValueError(
                f"{source} has a repeated or reserved column {field.name!r}; rename it"
            )
        _check_storable(field, source)
        types[field.name] = field.dataType.simpleString()
    for field in [] if held is None else without_keys(held).schema:
        stored = field.dataType.simpleString()
        if types.get(field.name) != stored:
            found = f"holds it as {types[field.name]}" if field.name in types else "lacks it"
            raise ValueError(
                f"the store holds column {field.name!r} as {stored}, and {source} {found}; "
                "a store can only gain columns, so add or cast this one"
            )


def _check_storable(field: T.StructField, source: str) -> None:
    """Refuse the common types that Parquet lacks before any job runs. The write names the rest."""
    for kind in nested_types(field.dataType):
        if isinstance(kind, T.NullType):
            raise ValueError(f"{source}'s column {field.name!r} has no type; cast it to one")
        if kind.simpleString() in ("interval", "struct<>"):
            raise ValueError(
                f"{source}'s column {field.name!r} is of type {field.dataType.simpleString()}, "
                "which a store's Parquet files cannot hold; cast it to string, or drop it"
            )


def without_keys(rows: DataFrame) -> DataFrame:
    """The rows as they were offered."""
    if THRESHOLD_OF in rows.columns:
        rows = rows.where(f"{THRESHOLD_OF} IS NULL")
    return rows.drop(*STORED_KEYS.values(), THRESHOLD_OF)
