"""The manifest: one line of JSON that says what a version holds. See docs/store-format.md."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any

from spark_reservoir.store.batch_ids import BatchIds
from spark_reservoir.store.failures import damaged
from spark_reservoir.store.settings import Settings

FORMAT = 2


@dataclass(frozen=True)
class Manifest:
    settings: Settings
    seed: int
    version: int = 0
    count: int = 0  # rows ever offered
    rows: int = 0  # rows in the files, with the thresholds
    batches: BatchIds = field(default_factory=BatchIds)
    schema: dict[str, Any] | None = None  # of the files; None before the first batch
    files: list[str] = field(default_factory=list)
    deleted: int = 0  # held rows that were deleted
    thresholds: int = 0

    @property
    def has_thresholds(self) -> bool:
        """Whether it can lose rows. Other stores stay in format 1, which older releases read."""
        return bool(self.settings.id or self.deleted)

    def check_mergeable(self, other: "Manifest") -> None:
        if differences := other.settings.differences(self.settings):
            raise ValueError(f"other has {differences}; merge stores with the same settings")
        if not self.settings.id:
            # Keys come from the seed and the batch id together, so theirs are then independent.
            if (shared := self.batches.shared_with(other.batches)) is not None:
                raise ValueError(
                    f"both stores hold batch {shared!r}, so its rows would count twice or its keys "
                    "repeat; merge a store once, and give each store's batches their own ids"
                )
        elif not self.settings.is_plain or self.deleted or other.deleted:
            raise ValueError(
                "stores with id cannot merge if they have groups, weights, decay or deletes, as "
                "one may lack the row that replaces the other's; offer all batches to one store"
            )
        elif self.seed != other.seed:
            raise ValueError(
                f"other has seed={other.seed}, not {self.seed}, so an id has two keys; "
                "create stores with id with one seed to merge them"
            )

    def to_json(self) -> str:
        body = {**asdict(self), "batches": self.batches.ranges, "format": FORMAT}
        if not self.has_thresholds:
            del body["settings"]["id"], body["deleted"], body["thresholds"]
            body["format"] = 1
        return json.dumps({**body, "checksum": _checksum(body)})

    @classmethod
    def from_json(cls, text: str, path: str) -> "Manifest":
        try:
            body = json.loads(text)
            if body["format"] <= FORMAT:
                if body.pop("checksum") != _checksum(body):
                    raise ValueError("its checksum does not match")
                del body["format"]
                settings, batches = Settings(**body["settings"]), BatchIds(body["batches"])
                return cls(**{**body, "settings": settings, "batches": batches})
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(path, f"its manifest cannot be read ({error!r})") from None
        raise ValueError(
            f"the store at {path} is in format {body['format']}, and this release reads up to "
            f"{FORMAT}; upgrade spark-reservoir"
        )


def _checksum(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
