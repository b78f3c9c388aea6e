"""The set of batches applied, kept short: ids that count upward share one range."""

import re
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise
from numbers import Integral
from uuid import UUID

from spark_reservoir.core.checks import describe

Ranges = list[list[int]]

# An id that does not end in a number is given this one. It is not -1, which would join up with 0.
_NONE = -2


def check_batch_id(batch_id: object) -> str:
    """Accept only values whose text is the same when a job is run again."""
    if isinstance(batch_id, bool) or not isinstance(batch_id, str | Integral | date | UUID):
        raise TypeError(
            f"batch_id must be text, an int or a date, got {describe(batch_id)}; "
            "use a name that a rerun of this batch would repeat"
        )
    return str(batch_id)


@dataclass(frozen=True)
class BatchIds:
    # Each prefix has sorted, disjoint [first, last] ranges of the numbers that have followed it.
    ranges: dict[str, Ranges] = field(default_factory=dict)

    @classmethod
    def of(cls, batch_id: str) -> "BatchIds":
        # Leading zeros stay in the prefix, so "07" and "7" are different ids.
        digits = re.search(r"(0|[1-9][0-9]{0,17})\Z", batch_id)
        if digits is None:
            return cls({batch_id: [[_NONE, _NONE]]})
        return cls({batch_id[: digits.start()]: [[int(digits[0])] * 2]})

    def shared_with(self, other: "BatchIds") -> str | None:
        """One id that both hold, if any."""
        for prefix in sorted(self.ranges.keys() & other.ranges.keys()):
            both = sorted(self.ranges[prefix] + other.ranges[prefix])
            for (_, last), (first, _) in pairwise(both):
                if first <= last:
                    return prefix if first == _NONE else f"{prefix}{first}"
        return None

    def __contains__(self, batch_id: str) -> bool:
        return self.shared_with(BatchIds.of(batch_id)) is not None

    def __or__(self, other: "BatchIds") -> "BatchIds":
        united = dict(self.ranges)
        for prefix, added in other.ranges.items():
            joined: Ranges = []
            for first, last in sorted(united.get(prefix, []) + added):
                if joined and first <= joined[-1][1] + 1:
                    joined[-1][1] = max(joined[-1][1], last)
                else:
                    joined.append([first, last])
            united[prefix] = joined
        return BatchIds(united)
