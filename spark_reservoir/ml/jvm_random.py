"""Spark's XORShiftRandom and Java's Random, bit for bit, in NumPy.

Drawing Spark's numbers one by one in Python would be slow. Each step of its generator only shifts
and XORs bits, so any number of steps can be taken at once, as one 64 × 64 matrix of bits: a jump.
Jumps give the state at evenly spaced points of the stream. The stretch that starts at each point is
a lane, and NumPy advances all of the lanes side by side.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import mmh3
import numpy as np
from numpy.typing import NDArray

States = NDArray[np.uint64]

_BITS = np.arange(64, dtype=np.uint64)
_SCALA_ARRAY_SEED = 0x3C074A61
# With this many lanes, the fixed cost of a NumPy call no longer shows. A lane shorter than
# `_MIN_STEPS` would not repay the jump to its start.
_LANES, _MIN_STEPS = 4096, 16


def initial_states(seeds: Sequence[int]) -> States:
    """XORShiftRandom's state for each seed, taken as a Java long."""
    states = []
    for seed in seeds:
        data = (seed % 2**64).to_bytes(8, "big")
        low = mmh3.hash(data, _SCALA_ARRAY_SEED, signed=False)
        states.append(mmh3.hash(data, low, signed=False) << 32 | low)
    return np.array(states, dtype=np.uint64)


def doubles(states: States, start: int, count: int) -> NDArray[np.float64]:
    """For each state, the results of `count` calls to nextDouble after `start` earlier ones."""
    doublings = 0
    while len(states) << doublings < _LANES and count >> doublings > _MIN_STEPS:
        doublings += 1
    steps = -(-count >> doublings)
    lanes = _apply(_jump(2 * start), states)[:, None]
    for doubling in range(doublings):
        lanes = np.hstack([lanes, _apply(_jump(2 * steps << doubling), lanes)])
    bits = np.empty((steps, *lanes.shape), dtype=np.uint64)
    for step in range(steps):
        high = (_step(lanes) & np.uint64(2**26 - 1)) << np.uint64(27)
        bits[step] = high | (_step(lanes) & np.uint64(2**27 - 1))
    in_order = bits.transpose(1, 2, 0).reshape(len(states), -1)
    return in_order[:, :count].astype(np.float64) * 2.0**-53


def next_longs(seed: int) -> Iterator[int]:
    """The results of `new java.util.Random(seed).nextLong()`."""
    multiplier = 0x5DEECE66D
    state = (seed ^ multiplier) % 2**48
    while True:
        halves = []
        for _ in range(2):
            state = (state * multiplier + 11) % 2**48
            halves.append(_signed(state >> 16, 32))
        yield _signed((halves[0] << 32) + halves[1], 64)


def _signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _step(states: States) -> States:
    states ^= states << np.uint64(21)
    states ^= states >> np.uint64(35)
    states ^= states << np.uint64(4)
    return states


@lru_cache(maxsize=1024)
def _jump(steps: int) -> States:
    """Where each of the 64 one-bit states is after this many steps."""
    if steps == 0:
        return np.uint64(1) << _BITS
    half = _jump(steps // 2)
    doubled = _apply(half, half)
    return _step(doubled) if steps % 2 else doubled


def _apply(jump: States, states: States) -> States:
    bits = (states[..., None] >> _BITS) & np.uint64(1)
    return np.asarray(np.bitwise_xor.reduce(bits * jump, axis=-1))
