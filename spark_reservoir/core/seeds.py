"""One user seed, turned into independent seeds for each purpose, partition and batch."""

import hashlib
import os
from random import Random

from spark_reservoir.core.checks import check_int


def check_seed(seed: object) -> int | None:
    if seed is None:
        return None
    return check_int("seed", seed, "use a whole number, or None for a fresh seed")


def resolve_seed(seed: object) -> int:
    """Return the seed, or 64 fresh bits in place of None."""
    checked = check_seed(seed)
    return int.from_bytes(os.urandom(8), "big", signed=True) if checked is None else checked


def derive_seed(seed: int, *labels: str | int) -> int:
    """Hash a seed and labels to 63 bits, the same in every process.

    Generators cannot take the user's seed as it is: Spark adds the partition number to it, so
    seed 1 replays seed 0 one partition over, and Python's Random ignores its sign.
    """
    digest = hashlib.blake2b(ascii((seed, *labels)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1


def generator(seed: int, *labels: str | int) -> Random:
    return Random(derive_seed(seed, *labels))
