"""Which plan each kind of call gets. No Spark runs here."""

from types import SimpleNamespace

import pytest

from spark_reservoir.core.designs.allocation import Each
from spark_reservoir.core.designs.design import Decayed, Design
from spark_reservoir.dataframe.planner import Plan, choose

pytestmark = pytest.mark.once

_PARQUET = {
    **dict.fromkeys(["same_rows", "same_order", "cheap", "only_scans"], True),
    "reads_catalog": False,
    "reads_cache": False,
    "relists": False,
    "is_one_parquet_scan": False,
    "fields": 16,
    "cores": 2,
    "bytes": 2**30,
    "partitions": 8,
}
_JOIN = {"same_order": False, "cheap": False, "only_scans": False}
INPUTS = {
    "parquet": {},
    "small": {"bytes": 1000},
    "one scan": {"is_one_parquet_scan": True},
    "one short scan": {"is_one_parquet_scan": True, "bytes": 2**25},
    "one wide scan": {"is_one_parquet_scan": True, "bytes": 2**25, "fields": 200},
    "one scan, many cores": {"is_one_parquet_scan": True, "cores": 64},
    "table": {"reads_catalog": True},
    "cache": {"reads_cache": True},
    "join": _JOIN,
    "csv": {**_JOIN, "same_rows": False},
    "many files": {"partitions": 5000, "bytes": 2**28},
}
COUNTED = "THRESHOLDS SORT CUTOFFS"
sample, split, folds = Design.sample, Design.split, Design.folds
DECAYED = Design(Each(10), by="g", key=Decayed("w", "t", 1.0), purpose="store")


def facts(name):
    return SimpleNamespace(**{**_PARQUET, **INPUTS[name]})


def described(plan):
    flags = ["pins_input", "watches_input", "may_fetch", "pins_keys", "pins_parts", "tasks"]
    flags += ["pins_copies"]
    return " ".join([*(s.name for s in plan.steps), *(f for f in flags if getattr(plan, f))])


@pytest.mark.parametrize(
    ("design", "source", "expected"),
    [
        (sample(1000), "parquet", "ONE_PASS"),
        (sample(30_000), "parquet", f"{COUNTED} watches_input"),
        (sample(30_000), "csv", "ONE_PASS"),
        (sample(10**6), "csv", COUNTED),
        (sample(1000), "one scan", "ONE_PASS may_fetch"),
        (sample(1000), "one short scan", "ONE_PASS"),
        (sample(1000), "one wide scan", "ONE_PASS may_fetch"),
        (sample(1000), "one scan, many cores", "ONE_PASS"),
        (sample(10**6), "one scan", f"{COUNTED} watches_input"),
        (sample(ratio=1, by="g"), "one scan", f"{COUNTED} watches_input may_fetch"),
        (sample(10, cluster="c"), "one scan", "ONE_PASS watches_input"),
        (sample(1000), "many files", f"{COUNTED} watches_input tasks"),
        (sample(1000, id="i"), "parquet", f"{COUNTED} watches_input"),
        (sample(1000, weight="w"), "parquet", f"PILOT {COUNTED} watches_input"),
        (sample(10_000, weight="w"), "parquet", f"{COUNTED} watches_input"),
        (sample(1000, weight="w"), "join", "ONE_PASS"),
        (sample(1000, by="g"), "small", "ONE_PASS"),
        (sample(8, by="g"), "parquet", f"CEILINGS {COUNTED} watches_input"),
        (sample(8, by="g", id="i"), "parquet", f"{COUNTED} watches_input"),
        (sample(2, by="g", weight="w"), "parquet", f"{COUNTED} watches_input"),
        (sample(2, by="g"), "join", f"{COUNTED} watches_input"),
        (sample(2, by="g"), "csv", COUNTED),
        (sample(fraction=0.1), "table", f"{COUNTED} watches_input"),
        (sample(fraction=0.1), "csv", f"{COUNTED} pins_input"),
        (sample(10, inclusion_col="p"), "table", "ONE_PASS watches_input"),
        (sample(10, weight="w", inclusion_col="p"), "csv", "ONE_PASS"),
        (sample(1, weight="w", inclusion_col="p"), "csv", "ONE_PASS pins_input"),
        (sample(10, replace=True), "csv", f"{COUNTED} pins_input"),
        (sample(10, cluster="c"), "parquet", "ONE_PASS watches_input"),
        (sample(10, cluster="c"), "csv", "ONE_PASS pins_input"),
        (sample(10, oversample=True), "parquet", f"{COUNTED} watches_input"),
        (sample(10, oversample=True), "table", f"{COUNTED} watches_input pins_copies"),
        (Design.pps(10, "w"), "join", f"{COUNTED} pins_input"),
        (Design.budget(10, "w", id="i"), "join", f"{COUNTED} watches_input"),
        (Design.shuffle(id="i"), "parquet", "watches_input"),
        (Design.shuffle(), "parquet", "pins_input pins_keys"),
        (DECAYED, "parquet", "SORT CUTOFFS watches_input"),
        (Design(Each(10), purpose="store"), "csv", "ONE_PASS pins_input"),
        (split([4, 1]), "parquet", "watches_input pins_parts"),
        (split([4, 1]), "small", "pins_input"),
        (split([1] * 5), "parquet", "pins_input pins_keys"),
        (folds(2), "parquet", "pins_input pins_keys"),
        (split([4, 1], id="i"), "parquet", "watches_input"),
        (split([4, 1], id="i"), "join", "watches_input pins_keys"),
        (split([4, 1], id="i"), "table", "pins_input pins_keys"),
        (split([4, 1], id="i"), "cache", "pins_input pins_keys"),
        (split([4, 1], cluster="c"), "csv", "pins_input"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_plan_for_a_call(design, source, expected):
    assert described(choose(design, facts(source))) == expected


@pytest.mark.parametrize(
    ("design", "source", "expected"),
    [
        (sample(100_000, id="i"), "many files", "ONE_PASS tasks"),
        (sample(2, by="g"), "parquet", "SORT CUTOFFS"),
        (sample(2, by="g"), "join", "ONE_PASS"),
        (sample(fraction=0.1), "csv", "SORT CUTOFFS"),
        (sample(10), "one scan", "ONE_PASS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lazy_plan_pins_nothing_and_makes_no_guess(design, source, expected):
    plan = choose(design, facts(source), lazy=True)
    assert (described(plan), plan.pins, plan.tests_keys) == (expected, False, False)


def test_input_that_moved_is_pinned():
    plan = choose(sample(30_000), facts("parquet"), moved=True)
    assert described(plan) == "ONE_PASS pins_input"


def test_a_plain_sample_does_not_pay_to_learn_whether_its_input_is_steady():
    known = facts("parquet")
    del known.same_rows, known.same_order
    assert described(choose(sample(1000), known)) == "ONE_PASS"


def test_the_counts_decide_between_sorting_and_cutoffs():
    steady, changing = Plan(pins=True, steady_keys=True), Plan(pins=True)
    assert steady.sorts_all(10**6, 10**5, fits_top_n=False)
    assert not steady.sorts_all(10**7, 10, fits_top_n=False)
    assert not steady.sorts_all(10**6, 10**6, fits_top_n=True)
    assert changing.sorts_all(10**7, 10, fits_top_n=False)
    assert changing.sorts_all(10**7, 10**7, fits_top_n=True)
    assert not changing.sorts_all(10**7, 10**7, fits_top_n=False)
    assert [steady.sorts_candidates(10**5, trim) for trim in (False, True)] == [True, False]
