"""The last step of every sample: from chosen units with helper columns to the caller's rows."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.design import Clusters
from spark_reservoir.core.record import KEY, Record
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
    if design.repeats or design.oversample:  # an earlier draw's record no longer holds
        for field in (field for field in population.rows.schema if KEY in field.metadata):
            repeats = field.metadata | Record("repeats", [], [], None).as_metadata()
            column = F.col(quoted(field.name)).alias(field.name, metadata=repeats)
            chosen = chosen.withColumn(field.name, column)
    if design.draw_col is not None:
        added.append(F.col(DRAW).alias(design.draw_col))
    if design.inclusion_col is not None:
        rows = chosen.count() if call.plan.pins and not design.oversample else None
        cluster = _names(population.id) if clustered else []
        record = Record.of(design, _names(population.by), cluster, rows, call.given_seed)
        added.append(F.col(INCLUSION).alias(design.inclusion_col, metadata=record.as_metadata()))
    return without_helpers(chosen.select("*", *added) if added else chosen)


def _names(fields: list[Field]) -> list[str | None]:
    return [field.name if field.is_named else None for field in fields]
