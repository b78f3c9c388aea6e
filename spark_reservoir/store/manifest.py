"""The manifest: one line of JSON that says what a version holds. See docs/store-format.md."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any

from spark_reservoir.store.batch_ids import BatchIds
from spark_reservoir.store.failures import damaged
from spark_reservoir.store.settings import Settings

FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    settings: Settings
    seed: int
    version: int = 0
    count: int = 0  # rows ever offered
    rows: int = 0  # rows held
    batches: BatchIds = field(default_factory=BatchIds)
    schema: dict[str, Any] | None = None  # of the files; None before the first batch
    files: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        body = {**asdict(self), "batches": self.batches.ranges, "format": FORMAT}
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
