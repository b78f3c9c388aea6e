"""CSV columns are text. A weight or a time is read from that text here."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from spark_reservoir.spark.columns import find_field

# Spark's casts would also take 3d for a number, and 2024 or 08:00 for a time.
_NUMBER = r"^ *[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)? *$"
_DATE_FIRST = r"^ *\d{4}-\d\d?-\d"


def typed_column(df: DataFrame, option: str, name: str) -> Column:
    """Read a text column as the type that an option needs, or show the value that is not one."""
    field = find_field(df, option, name)
    if not isinstance(field.type, StringType):
        return field.column.alias(name)
    text = field.column
    if option == "weight":
        expected = "a number such as 2.5"
        typed = F.when(text.rlike(_NUMBER), text.cast("double"))
    else:
        expected = "a time such as 2024-01-31 08:00"
        typed = F.when(text.rlike(_DATE_FIRST), F.try_to_timestamp(text))
    for (value,) in df.where(typed.isNull()).select(text).head(1):
        shown = "an empty value" if value is None else repr(value[:80])
        raise ValueError(f"--{option} column {name!r} holds {shown}, which is not {expected}")
    return typed.alias(name)
