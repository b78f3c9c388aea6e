"""Chooses the engine for a caller's rows. PySpark is imported only if they need it."""

from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from spark_reservoir.local import calls as local
from spark_reservoir.local.frames import is_local

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pyspark.sql import Column

# A Spark, pandas-on-Spark or pandas DataFrame, or an Arrow table.
Frame = TypeVar("Frame")
ColumnOrName: TypeAlias = "Column | str"
Columns: TypeAlias = "ColumnOrName | Sequence[ColumnOrName]"


def engine_for(df: object) -> Any:
    if is_local(df):
        return local
    from spark_reservoir.dataframe import calls

    return calls
