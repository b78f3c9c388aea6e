"""The facts that the planner asks for, read from Spark's plan of the input."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from spark_reservoir.spark.columns import count_fields, without_helpers
from spark_reservoir.spark.lineage import Lineage
from spark_reservoir.spark.session import count_cores, input_files, is_connect


@dataclass(frozen=True)
class InputFacts(Lineage):
    """`rows` has only the groups, ids and weights, and `whole` has every column."""

    whole: DataFrame

    def fingerprint(self) -> object:
        """A value that changes if the input gains or loses data. A cache hides its files."""
        return input_files(self.rows), self.reads_cache and self.rows.count()

    @property
    def only_scans(self) -> bool:
        return Lineage(without_helpers(self.whole)).cheap

    @property
    def relists(self) -> bool:
        return is_connect(self.rows)

    @property
    def fields(self) -> int:
        return count_fields(self.whole.schema)

    @property
    def cores(self) -> int:
        return count_cores(self.rows.sparkSession)
