"""The definition itself: sort each group by key, and keep the first rows."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.planner import fits_top_n
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.spark.columns import extended, helper
from spark_reservoir.spark.sql import Sql, within

CHOSEN = helper("chosen")  # false for the runner-up: the first row past the quota
NEXT_KEY = helper("next_key")  # the runner-up's key, or null if the group has none

_RANK = helper("rank")

_MAX_INT = 2**31 - 1


def rank_within(groups: list[str]) -> Sql:
    return f"row_number() OVER ({within(groups, KEY)} ORDER BY {KEY}, {TIE})"


def smallest_by_sorting(rows: DataFrame, groups: list[str], largest: int, extra: int) -> DataFrame:
    """Keep QUOTA + `extra` rows of each group, where no quota is above `largest`.

    Each group ends up in one task. With `extra` = 1 the result has CHOSEN and NEXT_KEY.
    """
    if fits_top_n(bool(groups), largest):
        rows = rows.orderBy(F.expr(KEY), F.expr(TIE)).limit(largest + extra)
        if not extra:
            return rows
    rows = extended(rows, {_RANK: rank_within(groups)})
    # Given a literal limit, Spark can trim the groups before it shuffles them.
    rows = rows.where(f"{_RANK} <= {min(largest + extra, _MAX_INT)}")
    rows = rows.where(f"{_RANK} <= {QUOTA} + {extra}")
    if not extra:
        return rows
    next_key = f"max(if({_RANK} > {QUOTA}, {KEY}, NULL)) OVER ({within(groups, KEY)})"
    return extended(rows, {CHOSEN: f"{_RANK} <= {QUOTA}", NEXT_KEY: next_key})
