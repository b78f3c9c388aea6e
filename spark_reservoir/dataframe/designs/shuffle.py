"""A shuffle: all rows, sorted by key. The sort stays in the plan, so `limit` follows it too."""

from pyspark.sql import DataFrame

from spark_reservoir.core.seeds import derive_seed
from spark_reservoir.dataframe import validity
from spark_reservoir.dataframe.designs.splits.parts import lasting_input
from spark_reservoir.dataframe.engine import Call
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.reuse import Draws
from spark_reservoir.spark.columns import without_helpers


def draw(call: Call) -> DataFrame:
    population, seed = lasting_input(call), call.seed
    if population.has_unique_ids:
        seed = Draws.of(population).unused_seed(seed, call.pins)
        validity.check_some_ids(population, population.keyed(seed), population.size, call.plan)
    else:  # a later shuffle of some of these rows meets the same positions
        seed = derive_seed(seed, population.size)
    return without_helpers(population.keyed(seed).orderBy(KEY, TIE))
