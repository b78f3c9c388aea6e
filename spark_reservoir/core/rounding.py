"""Exact shares rounded to whole rows, in integer arithmetic."""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby, pairwise
from math import floor, lcm
from random import Random

from spark_reservoir.core.merge import draw_quotas


def round_half_up(value: Fraction) -> int:
    return floor(value + Fraction(1, 2))


def largest_remainder(shares: Sequence[Fraction], copies: Sequence[int], rng: Random) -> list[int]:
    """Round shares whose total is whole, giving the spare rows to the largest remainders.

    `copies[i]` claimants each have `shares[i]`. Returns what each set of them gets in all.
    Ties are settled uniformly among claimants.
    """
    totals = [floor(share) * many for share, many in zip(shares, copies, strict=True)]
    spare = int(sum(share % 1 * many for share, many in zip(shares, copies, strict=True)))
    by_remainder = sorted(range(len(shares)), key=lambda i: shares[i] % 1, reverse=True)
    for _, indices in groupby(by_remainder, key=lambda i: shares[i] % 1):
        tied = list(indices)
        extras = [copies[i] for i in tied]
        if sum(extras) > spare:
            extras = draw_quotas(extras, spare, rng) if len(tied) > 1 else [spare]
        for i, extra in zip(tied, extras, strict=True):
            totals[i] += extra
        spare -= sum(extras)
    return totals


def controlled_rounding(
    sizes: Sequence[int], shares: Sequence[Fraction], rng: Random
) -> list[list[int]]:
    """Round the table `sizes[i] * shares[j]` without bias (Cox, 1987). The shares add up to 1.

    Row i adds up to `sizes[i]`. Every cell and every column total is its exact value's floor or
    ceiling, and has that value as its expectation.

    Fractional cells are edges between rows and columns. Moving cells alternately up and down
    around a cycle keeps all totals, and moving far enough makes one of them whole. An extra row
    makes the column totals whole, so no edge can be left once no cycle is.
    """
    unit = lcm(*(share.denominator for share in shares))
    scaled = [int(share * unit) for share in shares]
    table = [[size * share for share in scaled] for size in sizes]
    table.append([-sum(sizes) * share % unit for share in scaled])
    # Row i is node i, and column j is node ~j. The edges in `forest` hold no cycle.
    forest: dict[int, set[int]] = defaultdict(set)
    for row, cells in enumerate(table):
        for column in range(len(cells)):
            if cells[column] % unit:
                path = _path(forest, row, ~column)
                forest[row].add(~column)
                forest[~column].add(row)
                if path:
                    _cancel([*path, path[0]], table, unit, forest, rng)
    return [[cell // unit for cell in cells] for cells in table[:-1]]


def _path(forest: dict[int, set[int]], start: int, end: int) -> list[int]:
    """The nodes from `end` back to `start`, or none if they are not connected."""
    parents = {start: start}
    stack = [start]
    while stack and end not in parents:
        node = stack.pop()
        for neighbour in forest[node] - parents.keys():
            parents[neighbour] = node
            stack.append(neighbour)
    if end not in parents:
        return []
    path = [end]
    while path[-1] != start:
        path.append(parents[path[-1]])
    return path


def _cancel(
    cycle: list[int], table: list[list[int]], unit: int, forest: dict[int, set[int]], rng: Random
) -> None:
    cells = [(max(a, b), ~min(a, b), 1 if a < 0 else -1) for a, b in pairwise(cycle)]
    up = min(-sign * table[row][column] % unit for row, column, sign in cells)
    down = min(sign * table[row][column] % unit for row, column, sign in cells)
    step = up if rng.randrange(up + down) < down else -down  # its expectation is zero
    for row, column, sign in cells:
        table[row][column] += sign * step
        if table[row][column] % unit == 0:
            forest[row].remove(~column)
            forest[~column].remove(row)
