"""The definition itself: sort each group by key, and keep the first rows."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.dataframe.columns import extended, helper
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.quotas import QUOTA
from spark_reservoir.dataframe.strata import within

CHOSEN = helper("chosen")  # false for the runner-up: the first row past the quota
NEXT_KEY = helper("next_key")  # the runner-up's key, or null if the group has none

_RANK = helper("rank")

# Spark's top-n allocates a heap for n rows in every task, however few rows there are.
TOP_LIMIT = 100_000
_MAX_INT = 2**31 - 1


def smallest_by_sorting(rows: DataFrame, groups: list[str], largest: int, extra: int) -> DataFrame:
    """Keep QUOTA + `extra` rows of each group, where no quota is above `largest`.

    Each group ends up in one task. With `extra` = 1 the result has CHOSEN and NEXT_KEY.
    """
    if not groups and largest <= TOP_LIMIT:
        rows = rows.orderBy(KEY, TIE).limit(largest + extra)
        if not extra:
            return rows
    group, rank, quota = within(groups, KEY), F.col(_RANK), F.col(QUOTA).cast("long")
    rows = extended(rows, {_RANK: F.row_number().over(group.orderBy(KEY, TIE))})
    # Given a literal limit, Spark can trim the groups before it shuffles them.
    rows = rows.where(rank <= min(largest + extra, _MAX_INT)).where(rank <= quota + extra)
    if not extra:
        return rows
    next_key = F.max(F.when(rank > quota, F.col(KEY))).over(group)
    return extended(rows, {CHOSEN: rank <= quota, NEXT_KEY: next_key})
