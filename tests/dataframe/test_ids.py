"""Samples by id or by cluster, which must not depend on where rows are."""

import pytest
from pyspark.sql import functions as F

import spark_reservoir as sr
from tests.dataframe.tables import changeable, ids, outcomes, sizes, trials
from tests.distributions import equally_likely, fits, uniform_subsets


@pytest.fixture(scope="module")
def people(spark):
    return spark.range(1000).selectExpr("id", "concat('u', id) AS name", "id % 3 AS g")


def test_the_chosen_ids_are_pinned_for_every_version_and_mode(people):
    options = {"id": ["name", "g"], "seed": 42}
    assert ids(sr.sample(people, 4, id="id", seed=42)) == [89, 169, 493, 547]
    assert ids(sr.sample(people, 4, weight="id", **options)) == [621, 714, 942, 945]
    shared = sr.sample(people, 4, by="g", allocation="proportional", **options)
    assert ids(shared) == [556, 785, 819, 836]
    assert ids(sr.split(people, [996, 4], by="g", **options)[1]) == [479, 736, 860, 975]


@pytest.mark.once
def test_order_partitioning_and_integer_width_do_not_matter(spark, people):
    expected = ids(sr.sample(people, 30, id="id", seed=1))
    narrow = people.orderBy(F.desc("name")).repartition(5).withColumn("id", F.col("id").cast("int"))
    assert ids(sr.sample(narrow, 30, id="id", seed=1)) == expected
    assert ids(sr.sample(changeable(spark, 1000), 30, id="id", seed=1, lazy=True)) == expected
    assert set(ids(sr.sample(people, 10, id="id", seed=1))) < set(expected)


@pytest.mark.once
def test_one_seed_can_be_reused_on_what_it_chose_or_left(people, plan):
    def draw(df, n):
        return sr.sample(df, n, id="id", seed=1)

    first, both = draw(people, 300), ids(draw(people, 320))
    remainder = people.join(first.select("id"), "id", "left_anti")
    assert sorted(ids(first) + ids(draw(remainder, 20))) == both
    assert ids(draw(first, 10)) == ids(draw(people, 10))


@pytest.mark.parametrize("lazy", [False, True])
def test_null_and_repeated_ids_are_shown(spark, lazy):
    error = Exception if lazy else ValueError
    with pytest.raises(error, match=r"id column 'k' .*repeats:? '?u7'?; .* cluster"):
        sr.sample(spark.range(9).selectExpr("'u7' AS k"), 1, id="k", lazy=lazy).count()
    df = spark.range(3).selectExpr("id", "nullif(id, 1) AS k")
    with pytest.raises(error, match=r"id column 'id', 'k' .* 1, null;"):
        sr.sample(df, 3, id=["id", "k"], lazy=lazy).count()


@pytest.mark.once
@pytest.mark.parametrize("name", ["one pass", "thresholds", "cut-offs"])
def test_a_repeat_on_the_cutoff_is_shown_under_every_plan(spark, use_plan, name):
    use_plan(name)
    with pytest.raises(ValueError, match="id column 'k' repeats"):
        sr.sample(spark.range(4000).selectExpr("id div 2 AS k"), 1, id="k", seed=1)


@pytest.mark.once
def test_a_cluster_sample_holds_all_rows_of_n_values(spark):
    df = spark.range(400).selectExpr("id", "nullif(id % 20, 0) AS g")
    drawn = sr.sample(df, 5, cluster="g", inclusion_col="p", seed=1)
    assert list(sizes(drawn).values()) == [20] * 5
    assert sizes(drawn, "p") == {0.25: 100}
    assert ids(sr.sample(df.repartition(4), fraction=0.25, cluster="g", seed=1, lazy=True)) == ids(
        drawn
    )
    assert sizes(sr.sample(df, 99, cluster="g"))[None] == 20


@pytest.mark.once
def test_clusters_are_equally_likely_whatever_their_size(spark):
    df = trials(spark, 2000, [1] * 9).withColumn("x", F.expr("least(x, 3)"))
    drawn = sr.sample(df, 2, by="g", cluster=["g", "x"], seed=1)
    assert fits([tuple(sorted(set(items))) for items in outcomes(drawn)], uniform_subsets(4, 2))


@pytest.mark.once
@pytest.mark.parametrize("cluster", [["a", "b"], "nested"], ids=str)
def test_values_that_differ_only_in_their_nulls_are_independent(spark, cluster):
    df = trials(spark, 1000, [1, 1]).selectExpr("*", "if(x = 0, g, null) a", "if(x = 1, g, null) b")
    drawn = sr.sample(df.selectExpr("*", "array(a, b) nested"), 1, by="g", cluster=cluster, seed=1)
    assert fits(outcomes(drawn), equally_likely([(0,), (1,)]))


@pytest.mark.once
def test_a_cluster_that_spans_groups_is_shown(people):
    with pytest.raises(ValueError, match=r"holds 0 in 3 groups of 'g'"):
        sr.sample(people, 1, by="g", cluster=F.col("id") % 2)
