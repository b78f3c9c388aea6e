"""The last step of every sample: from chosen units with helper columns to the caller's rows."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructField

from spark_reservoir.core.designs.design import Clusters
from spark_reservoir.core.designs.record import KEY, Record
from spark_reservoir.dataframe.designs import clusters
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.spark.columns import Field, helper, quoted, without_helpers

INCLUSION, DRAW = helper("inclusion"), helper("draw_number")


def finished(call: Call, chosen: DataFrame) -> DataFrame:
    """`chosen` has INCLUSION or DRAW if the design asks for it."""
    design, population = call.design, call.population
    clustered, added = isinstance(design.unit, Clusters), []
    if clustered:
        wanted = {INCLUSION: design.inclusion_col, DRAW: design.draw_col}
        chosen = clusters.rows_of(call, chosen, [name for name in wanted if wanted[name]])
    if design.may_repeat and any(KEY in field.metadata for field in population.rows.schema):
        chosen = chosen.select(*map(_marked_as_repeated, chosen.schema))
    if design.draw_col is not None:
        added.append(F.col(DRAW).alias(design.draw_col))
    if design.inclusion_col is not None:
        rows = chosen.count() if call.plan.pins and not design.oversample else None
        cluster = _names(population.id) if clustered else []
        record = Record.of(design, _names(population.by), cluster, rows, call.given_seed)
        added.append(F.col(INCLUSION).alias(design.inclusion_col, metadata=record.as_metadata()))
    return without_helpers(chosen.select("*", *added) if added else chosen)


def _marked_as_repeated(field: StructField) -> Column:
    """An earlier draw's record no longer holds."""
    column, record = F.col(quoted(field.name)), Record("repeats", [], [], None).as_metadata()
    return (
        column.alias(field.name, metadata=field.metadata | record)
        if KEY in field.metadata
        else column
    )


def _names(fields: list[Field]) -> list[str | None]:
    return [field.name if field.is_named else None for field in fields]
