"""For a store with ids: which rows of a batch count, and which held rows they replace."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.core.designs.faults import bad_id, shown
from spark_reservoir.dataframe import keys, validity
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.keys import TIE
from spark_reservoir.dataframe.population import Population
from spark_reservoir.spark.columns import aliased, extended, helper, is_helper, quoted
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.sql import any_null
from spark_reservoir.store.schema import STORED_KEYS

_ROW, _MARK, _ORDER = helper("row"), helper("mark"), helper("order")
_NTH, _DIFFERS, _KNOWN = helper("nth"), helper("differs"), helper("known")


def one_row_each(call: Call, time_col: Column | None) -> Population:
    """Each id's latest row, pinned. Different rows that no time puts in order are an error."""
    population = call.population
    rows, ids = population.rows, population.ids
    own = [field for field in rows.schema if not is_helper(field.name)]
    whole = F.struct(*(F.col(quoted(field.name)) for field in own))
    rows = extended(rows, {_ROW: whole, _ORDER: "0" if time_col is None else time_col})
    mark = keys.seeded_hash(0, "row", keys.hashable([(_ROW, T.StructType(own))]))
    rows = extended(rows, {_MARK: mark}).drop(_ROW)
    # This frame reaches to the last row that ties with the current one in time.
    window = Window.partitionBy(*ids).orderBy(F.col(_ORDER).desc())
    differs = F.min(_MARK).over(window) != F.max(_MARK).over(window)
    rows = extended(rows, {_NTH: F.row_number().over(window), _DIFFERS: differs})
    latest = call.pins.pin(rows.where(f"{_NTH} = 1"), read_next=True)
    for row in latest.where(_DIFFERS).select(*ids).orderBy(*ids).head(1):
        remedy = (
            "give them different times"
            if time_col is not None
            else ("use a store with a time_col that says which is later")
        )
        raise ValueError(
            f"id column {shown(population.id_names)} holds {shown(row)} in "
            f"different rows of one batch; drop all but one, or {remedy}"
        )
    return population.holding(latest.drop(_MARK, _ORDER, _NTH, _DIFFERS))


def check_no_nulls(batch: Population) -> None:
    """Parquet's statistics answer this without a scan."""
    for row in batch.rows.where(any_null(batch.ids)).select(*batch.ids).orderBy(*batch.ids).head(1):
        raise bad_id(batch.id_names, list(row))


def offered_ids(call: Call, batch: Population, known: DataFrame, tasks: int | None) -> DataFrame:
    """The ids of the batch that rows with these stored keys have, checked for nulls and repeats."""
    ties = known.select(*aliased({TIE: STORED_KEYS[TIE], _KNOWN: "true"})).where(
        f"{TIE} IS NOT NULL"
    )
    ties = call.pins.pin((ties.coalesce(tasks) if tasks else ties).distinct(), read_next=True)
    offered = batch.packed(batch.rows).select(*batch.ids, *aliased({TIE: batch.tie(call.seed)}))
    offered = Lookup.counted(ties, [TIE]).attach(offered, [_KNOWN], "left")
    found = call.pins.pin(offered.where(f"{_KNOWN} OR {any_null(batch.ids)}"))
    validity.check_ids(batch, found, tasks)
    return found.select(*batch.ids)
