"""The samples of an ensemble's members are exact, and independent of each other."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod

import pytest

from spark_reservoir.core.designs.design import Design
from spark_reservoir.dataframe import engine, planner
from spark_reservoir.dataframe.calls import method_for
from spark_reservoir.dataframe.designs import members
from tests.dataframe.tables import grouped, trials
from tests.distributions import fits, independent_draws, subset, uniform_subsets

pytestmark = pytest.mark.once


def samples(df, count, **options):
    design = replace(Design.sample(**options), purpose="members", members=count)
    with engine.run(df, design, 1, partial(members.draw, method_for(design))) as (sample, _):
        for index in range(count):
            with sample(index) as rows:
                yield rows.collect()


@pytest.mark.parametrize(("repeats", "pool"), [(False, 10**6), (True, 10**6), (False, 0)])
def test_two_members_are_independent_samples(spark, monkeypatch, repeats, pool):
    def by_trial(rows):
        items = [[] for _ in range(3000)]
        for row in rows:
            items[row.g].append(row.x)
        return list(map(subset, items))

    monkeypatch.setattr(planner, "POOL_ROWS", pool)
    size = 3 if repeats else 5
    df = trials(spark, 3000, [1] * size)
    first, second = map(by_trial, samples(df, 2, n=2, by="g", replace=repeats))
    one = independent_draws([1] * size, 2) if repeats else uniform_subsets(size, 2)
    both = {pair: prod(map(one.get, pair)) for pair in product(one, repeat=2)}
    assert fits(zip(first, second, strict=True), both)
    assert not fits(zip(first, first, strict=True), both)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"n": 10**30, "by": "g"}, {0: 900, 1: 100}), ({"fraction": 0.01, "by": "g"}, {0: 9, 1: 1})],
    ids=str,
)
def test_each_member_gets_its_quotas(spark, options, expected):
    for rows in samples(grouped(spark, [900, 100]), 2, **options):
        assert Counter(row.g for row in set(rows)) == expected
