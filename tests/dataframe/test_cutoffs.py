import pytest

from spark_reservoir.core.designs.design import Design
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.plans.cutoffs import Cutoffs, in_bands
from spark_reservoir.dataframe.population import Population

ROWS = 5000


@pytest.fixture(scope="module")
def keyed(spark):
    return Population.of(spark.range(0, ROWS, 1, 3), Design.sample(1)).keyed(seed=1)


@pytest.mark.once
@pytest.mark.parametrize("ranks", [[1], [ROWS], [10, 10, 11, 2500, 2600, 4999]], ids=str)
def test_bands_find_the_keys_that_a_sort_does(keyed, ranks):
    ordered = sorted(map(tuple, keyed.select(KEY, TIE).collect()))
    assert in_bands(keyed, ranks, ROWS) == Cutoffs([ordered[rank - 1] for rank in ranks])


@pytest.mark.once
@pytest.mark.parametrize(
    ("rank", "density"), [(2500, ROWS / 2), (2500, ROWS * 2), (ROWS + 1, ROWS)]
)
def test_a_rank_outside_its_band_is_not_guessed(keyed, rank, density):
    assert in_bands(keyed, [1, rank], density) is None
