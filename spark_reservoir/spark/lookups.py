"""Tables with one row for each value of some columns, and the way they are joined to other rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_reservoir.spark.columns import aliased, extended, helper
from spark_reservoir.spark.sql import Sql, any_null, literal

# A broadcast passes through the driver's heap a few times over, and that may be only 1 GB.
BROADCAST_BYTES = 64 * 2**20
# What a broadcast row of a few numbers takes, with its place in the hash table.
_ROW_BYTES = 64


@dataclass(frozen=True)
class Lookup:
    """With no `keys`, the table has one row of numbers for all rows, or none to give them nulls."""

    table: DataFrame
    keys: list[str]
    # At least the number of rows in the table.
    length: int
    # Whether a key may be null. Spark joins faster if none is.
    has_null: bool = True
    # At least the bytes of all text and arrays in the table.
    bytes: int = 0

    @classmethod
    def counted(cls, table: DataFrame, keys: list[str]) -> "Lookup":
        facts = ["count(*)", f"count_if({any_null(keys)})", total_bytes(table, keys)]
        ((length, nulls, size),) = table.selectExpr(*facts).collect()
        return cls(table, keys, length, nulls > 0, size)

    def adding(self, added: Mapping[str, Sql], bytes_each: int = 0) -> "Lookup":
        size = self.bytes + bytes_each * self.length
        return replace(self, table=extended(self.table, added), bytes=size)

    def attach(self, rows: DataFrame, columns: Sequence[str], how: str = "inner") -> DataFrame:
        """Give each row its key's values of `columns`. Null and NaN are keys like any other."""
        if not self.keys:
            table = self.table.select(*columns)
            found = {name: literal(row[name]) for row in table.collect() for name in columns}
            typed = {n: f"CAST({found.get(n, 'NULL')} AS {kind})" for n, kind in table.dtypes}
            return extended(rows, typed)
        renamed = {helper(f"lookup{i}"): name for i, name in enumerate(self.keys)}
        table = self.table.select(*aliased(renamed), *columns)
        # A pin inherits size estimates from its source, so Spark's own choice would be blind.
        small = self.length * _ROW_BYTES + self.bytes <= BROADCAST_BYTES
        table = table.hint("broadcast" if small else "merge")
        equals = "<=>" if self.has_null else "="
        condition = " AND ".join(f"{name} {equals} {alias}" for alias, name in renamed.items())
        return rows.join(table, F.expr(condition), how).drop(*renamed)


def total_bytes(table: DataFrame, columns: list[str]) -> Sql:
    """An aggregate for about the bytes of these columns, beyond one number in each row."""
    types, sizes = {field.name: field.dataType for field in table.schema}, []
    for name in columns:
        if isinstance(types[name], T.StringType | T.BinaryType):
            sizes.append(f"coalesce(octet_length({name}), 0)")
        elif not isinstance(types[name], T.AtomicType | T.NullType):
            # A small number takes two characters as JSON, and eight bytes in a row.
            sizes.append(f"4L * octet_length(to_json(array({name})))")
    return f"coalesce(sum({' + '.join([*sizes, literal(8 * max(len(columns) - 1, 0))])}), 0L)"
