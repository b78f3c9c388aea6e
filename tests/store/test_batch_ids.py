from functools import reduce
from operator import or_

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_reservoir.store.batch_ids import BatchIds

pytestmark = pytest.mark.once

names = st.lists(st.text("01a-\n", max_size=4) | st.integers(-3, 10**20).map(str))


def applied(ids):
    return reduce(or_, map(BatchIds.of, ids), BatchIds())


@given(names, names)
def test_it_behaves_as_a_set_of_texts(ours, theirs):
    held = applied(ours)
    assert [name in held for name in ours + theirs] == [name in ours for name in ours + theirs]
    assert held.shared_with(applied(theirs)) in (set(ours) & set(theirs) or {None})


def test_a_run_of_batches_takes_constant_space():
    assert applied(f"stream:q:{n}" for n in range(999, -1, -1)).ranges == {"stream:q:": [[0, 999]]}
