"""What both reservoirs share: their seed, the rules for merging and the pickled format."""

from random import Random
from typing import Any, ClassVar

from spark_reservoir.core.checks import check_size, describe
from spark_reservoir.core.seeds import check_seed, generator, resolve_seed

PICKLE_FORMAT = 1


class BaseReservoir:
    """A sample of at most k items from a stream. Every attribute is part of the pickled format."""

    # Each kind of reservoir draws its own random numbers from a seed, under this name.
    _DESIGN: ClassVar[str]

    def __init__(self, k: int, seed: int | None = None) -> None:
        self._k = check_size("k", k)
        self._count = 0
        # This holds its own seed, and the seeds of all reservoirs that were merged into it.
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
        # Without a seed, one is drawn only when the first item arrives. Spark's aggregate copies
        # one empty reservoir to every partition, and the copies must not share their numbers.
        if self._rng is None:
            seed = resolve_seed(seed)
            self._seeds.add(seed)
            # With k in the seed, a sample of a sample does not replay the first one's numbers.
            self._rng = generator(seed, self._DESIGN, self._k)
        return self._rng

    def _check_merge(self, other: "BaseReservoir") -> None:
        if not isinstance(other, type(self)):
            raise TypeError(
                f"other must be a {type(self).__name__}, got {describe(other)}; "
                "make both of one class, or use merge_samples for uniform (samples, count) pairs"
            )
        if other._k != self._k:
            raise ValueError(f"other has k={other._k}, not k={self._k}; give both the same k")
        if shared := self._seeds & other._seeds:
            raise ValueError(
                f"both reservoirs used seed {min(shared)}, so they kept the same positions and "
                "their merge would be biased; give each its own seed, or none, and merge it once"
            )
