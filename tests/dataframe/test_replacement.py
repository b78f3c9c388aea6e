import pytest

import spark_reservoir as sr
from spark_reservoir.dataframe.designs import replacement
from tests.dataframe.tables import changeable, grouped, ids, outcomes, sizes, trials
from tests.distributions import fits, independent_draws


@pytest.mark.once
@pytest.mark.parametrize("weights", [None, [1, 0, 2, 4], [1e308, 1.5e308, 0.5e308]])
def test_draws_are_independent(spark, weights):
    df = trials(spark, 3000, weights or [1, 1, 1])
    drawn = outcomes(sr.sample(df, 3, by="g", weight=weights and "w", replace=True, seed=1))
    assert fits(drawn, independent_draws(weights or [1, 1, 1], 3))
    assert not fits(drawn, independent_draws([1, 1, 1.3], 3))


@pytest.mark.once
@pytest.mark.parametrize("name", ["thresholds", "thresholds, trimmed"])
def test_n_may_exceed_the_population(spark, use_plan, name):
    use_plan(name)
    drawn = sr.sample(trials(spark, 1, [1, 3]), 20_000, weight="w", replace=True, seed=1)
    assert drawn.count() == 20_000
    assert fits(ids(drawn), {0: 0.25, 1: 0.75})


def test_a_bootstrap_holds_about_63_percent_of_the_rows(spark):
    drawn = ids(sr.sample(spark.range(20_000), fraction=1, replace=True, seed=1))
    assert len(drawn) == 20_000
    assert len(set(drawn)) == pytest.approx(12_642, abs=220)  # five standard deviations


@pytest.mark.once
def test_every_kind_of_quota(spark):
    df = grouped(spark, [2, 6])
    assert sizes(sr.sample(df, fraction=2.5, by="g", replace=True)) == {0: 5, 1: 15}
    assert sizes(sr.sample(df, {0: 9}, by="g", replace=True, lazy=True)) == {0: 9}
    assert sr.sample(df.limit(0), 5, replace=True).count() == 0
    assert sr.sample(changeable(spark, 50).where("coin < 0.9"), 70, replace=True).count() == 70


@pytest.mark.once
def test_too_few_arrivals_lead_to_another_try(spark, monkeypatch):
    monkeypatch.setattr(replacement, "checked_confidence", lambda groups: 0.001)
    drawn = sr.sample(trials(spark, 50, [1, 1]), 3, by="g", replace=True, seed=1)
    assert sizes(drawn) == dict.fromkeys(range(50), 3)
