"""What both reservoirs share: their seed, the rules for merging and the pickled format."""

from random import Random
from typing import Any

from spark_reservoir.core.checks import check_size, describe
from spark_reservoir.core.seeds import check_seed, generator, resolve_seed

PICKLE_FORMAT = 1


class BaseReservoir:
    """A sample of at most k items from a stream. Every attribute is part of the pickled format."""

    def __init__(self, k: int, seed: int | None = None) -> None:
        self._k = check_size("k", k)
        self._count = 0
        # Its own seed and those of all reservoirs merged into it.
        self._seeds: set[int] = set()
        self._rng: Random | None = None
        if check_seed(seed) is not None:
            self._generator(seed)

    @property
    def k(self) -> int:
        """The most items that the sample holds."""
        return self._k

    @property
    def count(self) -> int:
        """The number of items offered so far."""
        return self._count

    def __repr__(self) -> str:
        return f"{type(self).__name__}(k={self._k}, count={self._count})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "format": PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > PICKLE_FORMAT:
            raise ValueError(
                f"this reservoir was pickled in format {state['format']}, and this release reads "
                f"up to {PICKLE_FORMAT}; upgrade spark-reservoir"
            )
        vars(self).update((name, value) for name, value in state.items() if name != "format")

    def _generator(self, seed: int | None = None) -> Random:
        # Seeding waits for the first item, so copies of one empty reservoir are independent.
        if self._rng is None:
            seed = resolve_seed(seed)
            self._seeds.add(seed)
            self._rng = generator(seed, "reservoir")
        return self._rng

    def _check_merge(self, other: "BaseReservoir") -> None:
        if not isinstance(other, type(self)):
            raise TypeError(
                f"other must be a {type(self).__name__}, got {describe(other)}; "
                "use merge_samples for (samples, count) pairs"
            )
        if other._k != self._k:
            raise ValueError(f"other has k={other._k}, not k={self._k}; give both the same k")
        if shared := self._seeds & other._seeds:
            raise ValueError(
                f"both reservoirs used seed {min(shared)}, so they kept the same positions and "
                "their merge would be biased; give each its own seed, or none"
            )
