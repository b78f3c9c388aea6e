"""How a sample was drawn. It travels in the metadata of the column p, which Parquet keeps."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from spark_reservoir.core.designs.design import Design

KEY, FORMAT = "spark_reservoir", 1


@dataclass(frozen=True)
class Record:
    # "equal": a fixed number from each stratum, with equal chances. "pps": the same with unequal
    # chances. "threshold": p holds given a threshold. "repeats": a row can appear more than once.
    design: Literal["equal", "pps", "threshold", "repeats"]
    # The names of the columns. An expression has none, and is listed as None.
    strata: list[str | None]
    cluster: list[str | None]
    # None for a lazy sample, which was never counted.
    rows: int | None
    seed: int | None = None

    @classmethod
    def of(
        cls, design: Design, strata: list[Any], cluster: list[Any], rows: int | None, seed: int
    ) -> "Record":
        if design.oversample:
            return cls("repeats", strata, cluster, rows, seed)
        if design.purpose == "pps":
            return cls("pps", strata, cluster, rows, seed)
        by_threshold = design.weighted or design.purpose == "budget"
        return cls("threshold" if by_threshold else "equal", strata, cluster, rows, seed)

    def as_metadata(self) -> dict[str, str]:
        return {KEY: json.dumps({"format": FORMAT, **asdict(self)})}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any] | None) -> "Record | None":
        if KEY not in (metadata or {}):
            return None
        fields = json.loads((metadata or {})[KEY])
        if (found := fields.pop("format")) > FORMAT:
            raise ValueError(
                f"this sample's record is in format {found}, and this release reads up to "
                f"{FORMAT}; upgrade spark-reservoir"
            )
        return cls(**fields)
