"""The facts that the planner asks for, read from Spark's plan of the input."""

from dataclasses import dataclass

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from spark_reservoir.spark.columns import count_fields, without_helpers
from spark_reservoir.spark.lineage import Lineage
from spark_reservoir.spark.session import input_files

# The default of spark.sql.codegen.maxFields, of which the keys take a few.
CODEGEN_FIELDS, _KEY_FIELDS = 100, 3
# Past this, planning the scans of a wide table's pieces costs more than it saves.
MAX_FIELDS = 2_000
# Planning takes time for each field, which this many bytes of its values repay.
MIN_FIELD_BYTES = 300_000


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
    def wide(self) -> bool:
        fields = count_fields(self.whole.schema) + _KEY_FIELDS
        if not CODEGEN_FIELDS < fields <= MAX_FIELDS:
            return False
        rows = without_helpers(self.whole)
        whole = Lineage(rows)
        if not whole.is_one_parquet_scan or whole.bytes < fields * MIN_FIELD_BYTES:
            return False
        if not (whole.same_order and self.same_order):
            return False
        if "_metadata" in map(str.lower, rows.columns):
            return False
        if rows.sparkSession.conf.get("spark.sql.adaptive.enabled") != "true":
            return False  # the pieces' few rows would be joined in hundreds of tasks
        try:
            return bool(rows.select(rows["_metadata.row_index"]).columns)
        except AnalysisException:  # a view hides it
            return False
