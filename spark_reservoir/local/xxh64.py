"""XXH64, which Spark's xxhash64 runs, over arrays in which each element has its own seed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]

_P1, _P2, _P3, _P4, _P5 = np.array(
    [
        0x9E3779B185EBCA87,
        0xC2B2AE3D27D4EB4F,
        0x165667B19E3779F9,
        0x85EBCA77C2B2AE63,
        0x27D4EB2F165667C5,
    ],
    np.uint64,
)
# This many elements are hashed at a time, which keeps each step's arrays in the processor's cache.
_BLOCK = 2**14


def of_numbers(values: NDArray[Any], seeds: Words) -> Words:
    """Hash integers of 4 or 8 bytes. `seeds` has one element, or one for each."""
    width, found = values.itemsize, np.empty(len(values), np.uint64)
    step, words = (
        (_eight, values.view(np.uint64)) if width == 8 else (_four, values.view(np.uint32))
    )
    for start in range(0, len(values), _BLOCK):
        block = slice(start, start + _BLOCK)
        state = (seeds if len(seeds) == 1 else seeds[block]) + _P5 + np.uint64(width)
        found[block] = _finished(step(state, words[block].astype(np.uint64, copy=False)))
    return found


def of_bytes(data: NDArray[np.uint8], offsets: NDArray[np.int64], seeds: Words) -> Words:
    """Hash the stretches of `data` between these offsets."""
    padded = np.concatenate([data, np.zeros(8, np.uint8)])
    # The little-endian word that starts at each byte.
    words: Words = np.ndarray((len(data) + 1,), "<u8", padded.data, strides=(1,))
    seeds, found = np.broadcast_to(seeds, len(offsets) - 1), [np.zeros(0, np.uint64)]
    for start in range(0, len(seeds), _BLOCK):
        block = offsets[start : start + _BLOCK + 1]
        found.append(
            _of_stretches(words, block[:-1].copy(), block[1:], seeds[start : start + _BLOCK])
        )
    return np.concatenate(found)


def _of_stretches(
    words: Words, at: NDArray[np.int64], ends: NDArray[np.int64], seeds: Words
) -> Words:
    lengths, state = ends - at, seeds + _P5
    if len(long := np.flatnonzero(lengths >= 32)):
        lanes = [seeds[long] + _P1 + _P2, seeds[long] + _P2, seeds[long], seeds[long] - _P1]
        while len(going := np.flatnonzero(ends[long] - at[long] >= 32)):
            for lane in lanes:
                lane[going] = _round(lane[going], words[at[long[going]]])
                at[long[going]] += 8
        merged = _rotated(lanes[0], 1) + _rotated(lanes[1], 7)
        merged += _rotated(lanes[2], 12) + _rotated(lanes[3], 18)
        for lane in lanes:
            merged = (merged ^ _round(np.uint64(0), lane)) * _P1 + _P4
        state[long] = merged
    state += lengths.astype(np.uint64)
    for width, step in ((8, _eight), (4, _four), (1, _one)):
        while len(going := np.flatnonzero(ends - at >= width)):
            state[going] = step(state[going], words[at[going]] & np.uint64(2 ** (8 * width) - 1))
            at[going] += width
    return _finished(state)


def _rotated(x: Words, bits: int) -> Words:
    return (x << np.uint64(bits)) | (x >> np.uint64(64 - bits))


def _round(state: Any, word: Words) -> Any:
    return _rotated(state + word * _P2, 31) * _P1


def _eight(state: Words, word: Words) -> Any:
    return _rotated(state ^ (_rotated(word * _P2, 31) * _P1), 27) * _P1 + _P4


def _four(state: Words, word: Words) -> Any:
    return _rotated(state ^ (word * _P1), 23) * _P2 + _P3


def _one(state: Words, word: Words) -> Any:
    return _rotated(state ^ (word * _P5), 11) * _P1


def _finished(state: Words) -> Words:
    for shift, factor in ((33, _P2), (29, _P3)):
        state ^= state >> np.uint64(shift)
        state *= factor
    state ^= state >> np.uint64(32)
    return state
