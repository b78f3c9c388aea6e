"""`arrivals.bound`, as SQL."""

from dataclasses import dataclass

from spark_reservoir.core.designs import arrivals
from spark_reservoir.spark.sql import Sql, literal


@dataclass(frozen=True)
class _Term:
    sql: Sql

    def __add__(self, other: "_Term") -> "_Term":
        return _Term(f"({self.sql} + {other.sql})")

    def __mul__(self, other: "_Term | int") -> "_Term":
        return _Term(f"({self.sql} * {other.sql if isinstance(other, _Term) else other})")

    def __truediv__(self, other: "_Term") -> "_Term":
        return _Term(f"({self.sql} / {other.sql})")


def bound(needed: Sql, confidence: float) -> Sql:
    ln, sqrt = (lambda x, name=name: _Term(f"{name}({x.sql})") for name in ("ln", "sqrt"))
    return str(arrivals.bound(_Term(f"({needed})"), _Term(literal(confidence)), ln, sqrt).sql)
