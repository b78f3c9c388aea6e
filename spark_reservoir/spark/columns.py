"""The caller's columns, looked up and checked, and the helper columns that ride beside them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.core.checks import describe
from spark_reservoir.core.designs import faults
from spark_reservoir.spark.session import is_connect
from spark_reservoir.spark.sql import Sql

ColumnOrName = Column | str
Columns = ColumnOrName | Sequence[ColumnOrName]

_SUFFIX = f"_{uuid4().hex[:12]}"

_NOT_COMPARABLE = {
    **dict.fromkeys(["MapType", "VariantType"], "use one of its values, or to_json of it"),
    **dict.fromkeys(["GeometryType", "GeographyType"], "use st_asbinary of it"),
    "CalendarIntervalType": "cast it to string",
}


def helper(name: str) -> str:
    """A column name that no caller's column has."""
    return name + _SUFFIX


def is_helper(name: str) -> bool:
    return name.endswith(_SUFFIX)


def without_helpers(rows: DataFrame) -> DataFrame:
    # Unlike a select by name, drop copes with duplicate and dotted names.
    return rows.drop(*(name for name in rows.columns if is_helper(name)))


def only_helpers(rows: DataFrame) -> DataFrame:
    return rows.select(*(name for name in rows.columns if is_helper(name)))


def sql_safe_names(rows: DataFrame) -> list[str]:
    """Names for `toDF` that can go into SQL: the caller's columns are named by their place."""
    return [name if is_helper(name) else name_by_place(i) for i, name in enumerate(rows.columns)]


def name_by_place(place: int) -> str:
    return f"c{place}"


def extended(rows: DataFrame, added: Mapping[str, Column | Sql]) -> DataFrame:
    return rows.select("*", *aliased(added))


def aliased(columns: Mapping[str, Column | Sql]) -> list[Column]:
    """Name each expression. Those given as SQL must be given a helper's name."""
    return [
        F.expr(f"{column} AS {name}") if isinstance(column, str) else column.alias(name)
        for name, column in columns.items()
    ]


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


@dataclass(frozen=True)
class Field:
    """A column or expression that the caller named."""

    name: str
    column: Column
    type: T.DataType
    metadata: dict[str, Any] | None = None
    # Whether its name finds the same values again, as an expression's does not.
    is_named: bool = True


def find_field(df: DataFrame, argument: str, given: Any) -> Field:
    """Look up a name, as a whole first and then as a path into a struct, or check an expression."""
    if isinstance(given, str):
        matches = [f for f in df.schema if f.name.lower() == given.lower()]
        if len(matches) > 1 and df.sparkSession.conf.get("spark.sql.caseSensitive") == "true":
            matches = [f for f in matches if f.name == given]
        if len(matches) > 1:
            raise faults.ambiguous(argument, given, len(matches))
        if matches:
            (found,) = matches
            return Field(given, F.col(quoted(found.name)), found.dataType, found.metadata)
        if "." not in given and "`" not in given:
            raise faults.missing_column(argument, repr(given), df.columns)
    elif not isinstance(given, Column) and not is_connect(given):
        raise TypeError(f"{argument} must be a column name or a Column, got {describe(given)}")
    try:
        column = F.col(given) if isinstance(given, str) else given
        # Beside the other columns, an aggregate fails here rather than deep in a later plan.
        fields = df.select("*", column).schema.fields[len(df.columns) :]
    except AnalysisException as error:
        raise faults.missing_column(
            argument, f"{given!r} ({str(error).splitlines()[0]})", df.columns
        ) from None
    if len(fields) != 1:
        raise ValueError(f"{argument}={given!r} gives {len(fields)} columns; pass them as a list")
    (found,) = fields
    name = given if isinstance(given, str) else found.name
    is_named = isinstance(given, str) or (name in df.columns and str(given) == f"Column<'{name}'>")
    return Field(name, column, found.dataType, found.metadata, is_named)


def find_comparable_fields(df: DataFrame, argument: str, given: object) -> list[Field]:
    """Look up the columns of `by`, `id` or `cluster`."""
    if given is None:
        return []
    items = given if isinstance(given, list | tuple) else [given]
    if not items:
        raise faults.empty_list(argument)
    fields = [find_field(df, argument, item) for item in items]
    for field in fields:
        for kind in nested_types(field.type):
            if remedy := _NOT_COMPARABLE.get(type(kind).__name__):
                raise TypeError(
                    f"{argument} column {field.name!r} is a {field.type.simpleString()}, which "
                    f"Spark cannot compare; {remedy}"
                )
            if argument in ("id", "cluster") and is_collated(kind):
                raise TypeError(
                    f"{argument} column {field.name!r} is a {field.type.simpleString()}, whose "
                    "equal values can hash differently; normalise it and cast it to string"
                )
    return fields


def find_number(df: DataFrame, argument: str, given: object) -> Field:
    field = find_field(df, argument, given)
    if not isinstance(field.type, T.NumericType):
        raise faults.not_a_number(argument, field.name, field.type.simpleString())
    return field


def find_aggregate(df: DataFrame, argument: str, given: Column) -> Column:
    """Check an aggregate that gives a number for each group, and return it as a double."""
    try:
        (found,) = df.groupBy().agg(given).schema
    except AnalysisException as error:
        raise ValueError(
            f"{argument} must be an aggregate of the input's columns, such as F.count('*') or "
            f"F.first('quota'); got {given!r} ({str(error).splitlines()[0]})"
        ) from None
    if not isinstance(found.dataType, T.NumericType):
        raise TypeError(f"{argument} is a {found.dataType.simpleString()}; cast it to a number")
    return given.cast("double")


def nested_types(kind: T.DataType) -> Iterator[T.DataType]:
    yield kind
    if isinstance(kind, T.StructType):
        for field in kind:
            yield from nested_types(field.dataType)
    elif isinstance(kind, T.ArrayType):
        yield from nested_types(kind.elementType)
    elif isinstance(kind, T.MapType):
        yield from nested_types(kind.keyType)
        yield from nested_types(kind.valueType)
    elif isinstance(kind, T.UserDefinedType):
        yield from nested_types(kind.sqlType())


def count_fields(kind: T.DataType) -> int:
    """The fields of a type as Spark's code generator counts them, nested ones too."""
    nests = T.StructType | T.ArrayType | T.MapType | T.UserDefinedType
    return max(sum(not isinstance(inner, nests) for inner in nested_types(kind)), 1)


def is_collated(kind: T.DataType) -> bool:
    """Whether it holds text whose equal values can be spelled differently."""
    collations = (getattr(inner, "collation", None) for inner in nested_types(kind))
    return any(name not in (None, "UTF8_BINARY") for name in collations)
