"""Fixtures that send a small input down each plan, and show which step gave the rows."""

import pytest

from spark_reservoir.dataframe import planner
from spark_reservoir.dataframe.planner import Step
from spark_reservoir.dataframe.plans import selection

_COUNTED = {"SMALL_BYTES": -1, "FUNNEL_ROWS": -1, "CEILING_ROWS": -1, "PILOT_ROWS": -1}
# For each plan, the planner's limits that choose it, and the step that must then give the rows.
PLANS = {
    "one pass": ({"SMALL_BYTES": float("inf")}, Step.ONE_PASS),
    "pilot": ({**_COUNTED, "PILOT_ROWS": 100}, Step.PILOT),
    "ceilings": ({**_COUNTED, "CEILING_ROWS": 100}, Step.CEILINGS),
    "thresholds": (_COUNTED, Step.THRESHOLDS),
    "thresholds, trimmed": ({**_COUNTED, "TASK_ROWS": 30, "TRIM_ROWS": 0}, Step.THRESHOLDS),
    "sort": (_COUNTED, Step.SORT),
    "cut-offs": ({**_COUNTED, "SORT_ROWS": 0, "TASK_ROWS": 30, "TOP_ROWS": 0}, Step.CUTOFFS),
}


@pytest.fixture
def steps(monkeypatch):
    """A list that gains each step whose rows pass their checks."""
    ran, tried, checked = [], [], selection.checked
    for step, pick in selection.STEPS.items():
        monkeypatch.setitem(
            selection.STEPS, step, lambda r, s=step, p=pick: tried.append(s) or p(r)
        )

    def check(request, picked):
        if (rows := checked(request, picked)) is not None:
            ran.append(tried[-1])
        return rows

    monkeypatch.setattr(selection, "checked", check)
    return ran


@pytest.fixture
def use_plan(steps):
    """Returns a function that forces a plan by name, and returns the step that is to run."""
    with pytest.MonkeyPatch.context() as patch:

        def use(name):
            patch.undo()
            limits, step = PLANS[name]
            for limit, value in limits.items():
                patch.setattr(planner, limit, value)
            if step in (Step.SORT, Step.CUTOFFS):
                patch.setitem(selection.STEPS, Step.THRESHOLDS, lambda request: None)
            patch.setattr(planner, "SMALL_GROUP_ROWS", 16)
            steps.clear()
            return step

        yield use


@pytest.fixture(params=["one pass", "thresholds", "cut-offs"])
def plan(request, use_plan, steps):
    """Runs a test under each kind of plan, and fails it if that plan never gave its rows."""
    step = use_plan(request.param)
    yield
    assert step in steps
