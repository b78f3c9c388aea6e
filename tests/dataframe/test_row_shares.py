"""Splits by rows over whole clusters. tests/core/test_placement.py tests the search itself."""

from collections import Counter

import pytest

import spark_reservoir as sr
from spark_reservoir.core.designs import placement
from tests.dataframe.tables import ids

BY_ROWS = {"by": "fraud", "cluster": "user", "unit": "rows", "seed": 1}


@pytest.fixture(scope="module")
def orders(spark):
    """Users of very different sizes, among them null, and many with both labels."""
    user = "nullif(int(pow(pmod(hash(id), 1000) / 1000, 3) * 2000), 7) AS user"
    return spark.range(0, 5000, 1, 3).selectExpr("id", user, "id % 25 = 0 AS fraud")


def assert_even_and_whole(folded, folds):
    rows = folded.collect()
    assert len({(row.user, row.fold) for row in rows}) == len({row.user for row in rows})
    expected = {False: 4800 // folds, True: 200 // folds}
    assert Counter((row.fold, row.fraud) for row in rows) == {
        (fold, label): count for fold in range(folds) for label, count in expected.items()
    }
    return sorted(rows)


def test_folds_are_even_on_any_partitioning(orders):
    rows = assert_even_and_whole(sr.assign_folds(orders, 5, **BY_ROWS), 5)
    assert sorted(sr.assign_folds(orders.repartition(4), 5, **BY_ROWS).collect()) == rows
    assert [row.fold for row in rows[:6]] == [4, 3, 0, 2, 0, 2]


@pytest.mark.once
def test_a_reserve_cancels_what_the_keys_of_the_other_clusters_leave(orders, monkeypatch):
    placed, place = [], placement.place
    monkeypatch.setattr(placement, "MAX_CELLS", 0)
    monkeypatch.setattr(placement, "RESERVE_CELLS", 400)
    monkeypatch.setattr(placement, "place", lambda *a: placed.append(a[1].sum()) or place(*a))
    assert_even_and_whole(sr.assign_folds(orders, 2, **BY_ROWS), 2)
    assert placed[0] > 1000


@pytest.mark.once
def test_it_is_the_remedy_for_clusters_that_span_groups_and_can_be_chained(orders):
    with pytest.raises(ValueError, match="use unit='rows'"):
        sr.split(orders, [3, 1], **{**BY_ROWS, "unit": "clusters"})
    train, nothing, test = sr.split(orders, [3, 0, 1], **BY_ROWS)
    assert (sorted(ids(train) + ids(test)), nothing.count()) == (list(range(5000)), 0)
    assert (test.count(), test.schema) == (1250, orders.schema)
    assert sr.split(train, [2, 1], **{**BY_ROWS, "by": None})[1].count() == 1250


@pytest.mark.once
def test_too_few_clusters_too_many_groups_and_no_rows(orders, monkeypatch):
    with pytest.raises(ValueError, match="has 2 distinct values, too few for 3 folds"):
        sr.assign_folds(orders, 3, cluster="fraud", unit="rows")
    assert sr.assign_folds(orders.where("id < 0"), 3, **BY_ROWS).collect() == []
    monkeypatch.setattr(placement, "MAX_GROUPS", 1)
    with pytest.raises(ValueError, match="use coarser groups"):
        sr.assign_folds(orders, 3, **BY_ROWS)
