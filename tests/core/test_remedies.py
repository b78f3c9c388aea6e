"""Each mistake is refused, and doing what its error says gives the right result."""

import pandas as pd
import pyarrow as pa
import pytest

import spark_reservoir as sr
from spark_reservoir import Reservoir, WeightedReservoir

pytestmark = pytest.mark.once

FRAME, TABLE = pd.DataFrame({"x": [1]}), pa.table({"x": [2]})


def merged(left, right):
    return left.add(1).merge(right.add(2)).samples


def batches(*pieces):
    return sr.sample_batches(pieces, 2)[0]["x"].to_pylist()


# Each remedy has the mistake that it answers, and a call that follows it and must give [1, 2].
REMEDIES = {
    "give each its own seed": (
        lambda: merged(Reservoir(2, 7), Reservoir(2, 7)),
        lambda: merged(Reservoir(2, 7), Reservoir(2, 8)),
    ),
    "give both the same k": (
        lambda: merged(Reservoir(2), Reservoir(3)),
        lambda: merged(Reservoir(2), Reservoir(2)),
    ),
    "make both of one class": (
        lambda: WeightedReservoir(2).merge(Reservoir(2)),
        lambda: WeightedReservoir(2).add(1, 1).merge(WeightedReservoir(2).add(2, 1)).samples,
    ),
    "use merge_samples for uniform": (
        lambda: Reservoir(2).add(1).merge(([2], 1)),
        lambda: sr.merge_samples([([1], 1), ([2], 1)], 2)[0],
    ),
    "or merge with k=2": (
        lambda: sr.merge_samples([([1, 2], 9)], 3),
        lambda: sr.merge_samples([([1, 2], 9)], 2)[0],
    ),
    "pass what reservoir_sample_and_count returns": (
        lambda: sr.merge_samples([1, 2], 2),
        lambda: sr.merge_samples([sr.reservoir_sample_and_count([1, 2], 2)], 2)[0],
    ),
    "use 0 for an item that must not be drawn": (
        lambda: WeightedReservoir(3).extend([0, 1, 2], [None, 1, 1]),
        lambda: WeightedReservoir(3).extend([0, 1, 2], [0, 1, 1]).samples,
    ),
    "give one weight per item": (
        lambda: WeightedReservoir(2).extend([1, 2], [1]),
        lambda: WeightedReservoir(2).extend([1, 2], [1, 1]).samples,
    ),
    "use reservoir_sample_and_count for other items": (
        lambda: batches(1, 2),
        lambda: sr.reservoir_sample_and_count([1, 2], 2)[0],
    ),
    "convert them all to one library": (
        lambda: batches(FRAME, TABLE),
        lambda: batches(pa.Table.from_pandas(FRAME), TABLE),
    ),
    "give every batch the same schema": (
        lambda: batches(pa.table({"x": [1.0]}), TABLE),
        lambda: batches(pa.table({"x": [1.0]}).cast(TABLE.schema), TABLE),
    ),
}


@pytest.mark.parametrize("remedy", REMEDIES)
def test_following_the_remedy_works(remedy):
    mistake, mended = REMEDIES[remedy]
    with pytest.raises((TypeError, ValueError), match=remedy):
        mistake()
    assert mended() == [1, 2]
