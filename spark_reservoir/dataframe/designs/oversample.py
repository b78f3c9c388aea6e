"""Quotas above a group's size: whole copies of the group, and a sample for what is left."""

from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.designs.allocation import check_repeated
from spark_reservoir.dataframe.census import SIZE
from spark_reservoir.dataframe.plans.request import Request
from spark_reservoir.dataframe.plans.selection import select
from spark_reservoir.dataframe.quotas import QUOTA, Quotas
from spark_reservoir.spark.columns import helper, is_helper
from spark_reservoir.spark.sql import repeated

_COPIES = helper("copies")


def fill(asked: Request) -> DataFrame:
    """The chosen units, with the helper columns of their groups and ids."""
    quotas, units, call = asked.quotas, asked.units, asked.call
    check_repeated("oversample=True", quotas.total)
    strata = quotas.strata.adding({_COPIES: f"{QUOTA} div greatest({SIZE}, 1)"})
    table = strata.table.withColumn(QUOTA, F.expr(f"{QUOTA} % greatest({SIZE}, 1)"))
    strata = replace(strata, table=call.pins.pin(table) if strata.keys else table)
    facts = [f"coalesce({kind}({QUOTA}), 0)" for kind in ("max", "sum")]
    ((largest, total),) = strata.table.selectExpr(*facts).collect()
    partial = replace(strata, table=strata.table.where(f"{QUOTA} > 0")) if strata.keys else strata
    rest = select(replace(asked, counted=Quotas(quotas.census, partial, largest, total)))

    def trimmed(rows: DataFrame) -> DataFrame:
        kept = {*units.groups, *units.ids}
        return rows.drop(*(name for name in rows.columns if is_helper(name) and name not in kept))

    if total == quotas.total:
        return trimmed(rest)
    copies = trimmed(repeated(strata.attach(units.rows, [_COPIES]), _COPIES))
    return (call.pins.pin(copies) if call.plan.pins_copies else copies).union(trimmed(rest))
