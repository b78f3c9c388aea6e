"""One pass: sort what passes a filter that needs no count."""

from spark_reservoir.core.designs.arrivals import UNCHECKED
from spark_reservoir.dataframe.keys import POSITION, UNIFORM
from spark_reservoir.dataframe.plans.bounds import bound
from spark_reservoir.dataframe.plans.request import Picked, Request
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.spark.columns import extended
from spark_reservoir.spark.sql import literal


def pick(request: Request) -> Picked:
    n, design = literal(request.largest), request.call.design
    rows = extended(request.rows, {QUOTA: n})
    if design.plain and design.by_position:
        # This is a reservoir's test for taking an item. Of the i rows before one with key u, about
        # u × i have smaller keys. Past the bound, n of them all but surely do, so it cannot win.
        rows = rows.where(f"{UNIFORM} * {POSITION} < {bound(n, UNCHECKED)}")
    return Picked(request.by_sorting(rows), few=True, quotas=request.counted)
