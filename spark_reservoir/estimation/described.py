"""How a sample was drawn, from its record and the caller's arguments. Nothing is guessed."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from spark_reservoir.core.designs.record import KEY, Record
from spark_reservoir.spark.columns import Field, find_comparable_fields, find_number


@dataclass(frozen=True)
class Described:
    record: Record
    chance: Field
    strata: list[Field]
    cluster: list[Field]

    @classmethod
    def of(
        cls, sample: DataFrame, inclusion_col: object, strata: object, cluster: object
    ) -> "Described":
        name = _recorded_column(sample) if inclusion_col is None else inclusion_col
        chance = find_number(sample, "inclusion_col", name)
        record = Record.from_metadata(chance.metadata) or Record("equal", [], [], None)
        if record.design == "repeats":
            raise ValueError(
                "this sample repeats rows, which would make its errors look too small; "
                "estimate from one that was drawn without oversample or replace"
            )
        return cls(
            record,
            chance,
            _columns(sample, "strata", strata, record.strata),
            _columns(sample, "cluster", cluster, record.cluster),
        )

    def check(self, rows: int, least: float, most: float, mixed: bool) -> None:
        """Check what the pass over the sample found."""
        if self.record.rows not in (None, rows):
            raise ValueError(
                f"the sample has {rows:,} rows, but {self.record.rows:,} were drawn; estimate "
                "from just those, with by in place of a filter, or the errors would be too small; "
                "for several samples in one table, see the manual"
            )
        if rows and not 0 < least <= most <= 1:
            shown = most if least > 0 else least or "0 or null"
            raise ValueError(
                f"inclusion_col {self.chance.name!r} holds {shown}, which is no chance of being "
                "drawn; it must be above 0 and at most 1, so for weights use 1 / weight"
            )
        if mixed:
            raise ValueError(
                f"inclusion_col {self.chance.name!r} differs within a cluster; give each row the "
                "chance of its cluster, since only whole clusters can be estimated from"
            )


def _recorded_column(sample: DataFrame) -> str:
    names = [field.name for field in sample.schema if KEY in field.metadata]
    if not names:
        raise ValueError(
            "the sample has no record of how it was drawn; draw it with inclusion_col='p' and keep "
            "that column, or describe it with inclusion_col, strata and cluster"
        )
    if len(names) > 1:
        raise ValueError(
            f"the columns {names} each record a draw, and a sample of a sample has no simple "
            "error; name the last as inclusion_col, to estimate for the rows that it was drawn from"
        )
    return names[0]


def _columns(
    sample: DataFrame, argument: str, given: object, recorded: list[str | None]
) -> list[Field]:
    if given is not None or not recorded:
        return find_comparable_fields(sample, argument, given)
    try:
        if None not in recorded:
            return find_comparable_fields(sample, argument, recorded)
        problem = "an expression, which its record cannot name"
    except ValueError:
        problem = f"the columns {recorded}, and no longer has each of them once"
    raise ValueError(
        f"the sample was drawn with {argument} from {problem}; keep those values, and name them "
        f"in {argument}"
    )
