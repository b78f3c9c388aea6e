"""CSV columns are text. A number or a time is read from that text here."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from spark_reservoir.cli.designs import NUMBER, not_typed
from spark_reservoir.spark.columns import find_field

# Spark's cast would also take 2024 or 08:00 for a time.
_DATE_FIRST = r"^ *\d{4}-\d\d?-\d"


def typed_column(
    df: DataFrame, option: str, name: str, may_be_null: bool = False, may_count: bool = False
) -> Column:
    """Read a text column as the type that an option needs, or show the value that is not one.

    With `may_count`, a time may also be a version number.
    """
    field = find_field(df, option, name)
    if not isinstance(field.type, StringType):
        return field.column.alias(name)
    text = field.column
    typed = F.when(text.rlike(NUMBER), text.cast("double"))
    if option == "time-col":
        time = F.when(text.rlike(_DATE_FIRST), F.try_to_timestamp(text))
        micros = F.unix_micros(time).cast("decimal(38, 0)") / 1_000_000
        version = F.when(text.rlike(NUMBER), text.cast("decimal(38, 6)"))
        typed = F.coalesce(micros, version) if may_count else time
    bad = typed.isNull() & (text.isNotNull() | F.lit(not may_be_null))
    for (value,) in df.where(bad).select(text).head(1):
        raise not_typed(option, name, value)
    return typed.alias(name)
