"""Exact shares rounded to whole rows, in integer arithmetic."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import groupby
from math import floor, lcm
from random import Random

from spark_reservoir.core.merge import draw_quotas
from spark_reservoir.core.seeds import generator


def round_half_up(value: Fraction) -> int:
    return floor(value + Fraction(1, 2))


def round_parts(sizes: Mapping[int, int], shares: Sequence[Fraction], seed: int) -> list[list[int]]:
    """`sizes` says how many groups have each size. Return what those give to each part together."""
    rng, rows = generator(seed, "rounding"), [size * groups for size, groups in sizes.items()]
    if sum(sizes.values()) == 1:
        return [largest_remainder([share * rows[0] for share in shares], [1] * len(shares), rng)]
    return controlled_rounding(rows, shares, rng)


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

    Think of each row and each column as a node, and of each cell that is not yet whole as an edge
    between its row and its column. Moving the cells of a cycle alternately up and down changes no
    total, and moving them far enough makes one of them whole, which removes its edge. The cells
    are added one by one, and each cycle is removed as it appears, so the edges form a forest.

    An extra row makes every column's total whole. With whole totals no node can have exactly one
    edge. A forest with any edge has such a node, so at the end every cell is whole.
    """
    # Cells are counted in units of 1 / `unit`, so a cell is whole when `unit` divides it.
    unit = lcm(*(share.denominator for share in shares))
    scaled = [int(share * unit) for share in shares]
    table = [[size * share for share in scaled] for size in sizes]
    table.append([-sum(sizes) * share % unit for share in scaled])
    # Row i is node i, and column j is node ~j. Each node but a tree's root points to its parent.
    parents: dict[int, int] = {}
    for row, cells in enumerate(table):
        # This row stays a root while its cells are added, so a path to it needs no search.
        for column in range(len(cells)):
            if cells[column] % unit == 0:
                continue
            path = _path_to_root(parents, ~column)
            if path[-1] == row:
                _cancel_cycle(path, table, unit, parents, rng)
                path = _path_to_root(parents, ~column)
            if cells[column] % unit:
                # Turning the path round makes the column its tree's root, to hang under the row.
                parents.update(zip(path, [row, *path], strict=False))
    return [[cell // unit for cell in cells] for cells in table[:-1]]


def _path_to_root(parents: dict[int, int], node: int) -> list[int]:
    path = [node]
    while node in parents:
        node = parents[node]
        path.append(node)
    return path


def _cancel_cycle(
    path: list[int], table: list[list[int]], unit: int, parents: dict[int, int], rng: Random
) -> None:
    """Make a cell whole in the cycle that leads from a column along `path` to a row, and back."""
    columns, rows = [~node for node in path[::2]], path[1::2]
    # Each row of the cycle adds the step to its cell in the column before it, and takes the step
    # from its cell in the column after it.
    turns = list(zip(rows, columns, [*columns[1:], columns[0]], strict=True))
    parts = [table[row][before] % unit for row, before, _ in turns]
    parts += [-table[row][after] % unit for row, _, after in turns]
    up, down = unit - max(parts), min(parts)
    # These odds give the step an expectation of zero, which is why the rounding has no bias.
    step = up if rng.randrange(up + down) < down else -down
    for row, before, after in turns:
        cells = table[row]
        cells[before] += step
        cells[after] -= step
        if cells[before] % unit == 0:
            del parents[~before]
        if cells[after] % unit == 0:
            parents.pop(row, None)  # The last row is the root, which has no parent.
