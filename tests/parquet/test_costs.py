"""Who is chosen to read the rows. No Spark runs here."""

from dataclasses import replace

import pytest

from spark_reservoir.parquet.costs import Layout, Route

pytestmark = pytest.mark.once

LINEITEM = Layout(rows=18e6, leaves=16, row_bytes=38, group_rows=2_250_000, page_rows=20_000)


@pytest.mark.parametrize(
    ("changes", "n", "cores", "expected"),
    [
        ({}, 10, 2, Route.DRIVER),
        ({}, 5000, 2, None),
        ({"page_rows": 2_250_000}, 100, 2, None),
        ({"rows": 180e6}, 400, 2, Route.DRIVER),
        ({"rows": 180e6, "leaves": 1, "row_bytes": 0.1}, 400, 2, None),
        ({"rows": 180e9}, 10_000, 200, Route.EXECUTORS),
        ({"rows": 180e9, "remote": True}, 10, 200, Route.DRIVER),
        ({"rows": 180e6, "row_bytes": 10_000}, 1000, 2, Route.EXECUTORS),
        ({"rows": 5e5, "leaves": 200, "row_bytes": 250}, 20_000, 2, Route.DRIVER),
    ],
    ids=str,
)
def test_the_quickest_way(changes, n, cores, expected):
    layout = replace(LINEITEM, **changes)
    route, seconds = next(iter(layout.routes(n, cores).items()))
    assert (route if seconds <= layout.spared(cores) else None) == expected
