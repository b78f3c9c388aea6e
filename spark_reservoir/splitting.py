"""`split` and `assign_folds`: sort each group by key, and cut it in several places."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_reservoir.core.checks import check_share, check_size, describe
from spark_reservoir.core.rounding import controlled_rounding, largest_remainder
from spark_reservoir.core.seeds import derive_seed, generator, resolve_seed
from spark_reservoir.dataframe import validity
from spark_reservoir.dataframe.census import DEALT, Census
from spark_reservoir.dataframe.clusters import distinct_clusters
from spark_reservoir.dataframe.cutoffs import (
    CUTOFFS,
    RANKS,
    attach_cutoffs,
    cutoff,
    cutoffs_in_bands,
    cutoffs_reached,
    find_cutoffs,
    reaches,
    with_cutoffs,
)
from spark_reservoir.dataframe.keys import KEY, TIE
from spark_reservoir.dataframe.population import Population
from spark_reservoir.spark.columns import (
    Columns,
    check_new_column,
    extended,
    without_helpers,
)
from spark_reservoir.spark.frames import Frame, unwrap
from spark_reservoir.spark.lineage import Lineage
from spark_reservoir.spark.lookups import Lookup
from spark_reservoir.spark.pinning import Pins
from spark_reservoir.spark.session import described
from spark_reservoir.spark.sql import any_null, literal

# Every group carries a cut-off for each part.
MAX_PARTS = 1_000
# Up to this many parts, scanning a columnar file for each beats reading one shared pin for each.
_SEPARATE_PINS = 4
# About this many ids are checked for repeats, besides those on which a part's size depends.
CHECKED_IDS = 1_000_000


def split(
    df: Frame,
    shares: Sequence[float],
    *,
    by: Columns | None = None,
    id: Columns | None = None,
    cluster: Columns | None = None,
    seed: int | None = None,
) -> list[Frame]:
    """Split the rows into disjoint parts of exact sizes that together hold all of them.

    >>> train, test = split(spark.range(1001), [0.8, 0.2], id="id", seed=1)
    >>> train.count(), test.count()
    (801, 200)

    Args:
        shares: The parts' relative sizes, rounded by largest remainder.
        by: Split every group in these shares. Each count, and each part's total, is its exact
            share rounded up or down.
        id: Columns that identify a row. The parts then depend on ids and not on row order.
        cluster: Keep rows that share these values in one part. Sizes then count clusters.
        seed: Any int. None draws a fresh one.

    With `id` or `cluster` nothing is copied, and the parts hold still for as long as the input's
    rows do. Otherwise the rows are pinned.
    """
    rows, wrap = unwrap(df)
    fractions = _check_shares(shares)
    population = Population.of(rows, by=by, id=id, cluster=cluster)
    seed = derive_seed(resolve_seed(seed), "split")
    with described(rows.sparkSession, "split"), Pins() as pins:
        pin_parts = (
            not population.id
            and len(fractions) <= _SEPARATE_PINS
            and population.keys_hold_still
            and Lineage(rows).cheap
        )
        cut, sizes = _cut(population, fractions, seed, pins, pin_input=not pin_parts)
        parts = []
        for index in range(len(fractions)):
            part = cut.where(f"NOT {reaches(cutoff(index))}")
            part = without_helpers(part.where(reaches(cutoff(index - 1))) if index else part)
            if pin_parts:
                part = pins.result(part, read_next=True)
                if part.count() != sizes[index]:
                    raise RuntimeError("the input changed between two reads; checkpoint it first")
            parts.append(wrap(part))
    return parts


def assign_folds(
    df: Frame,
    folds: int,
    *,
    by: Columns | None = None,
    id: Columns | None = None,
    cluster: Columns | None = None,
    output_col: str = "fold",
    seed: int | None = None,
) -> Frame:
    """Add an int column that numbers equal folds from 0, for `CrossValidator(foldCol=...)`.

    >>> folded = assign_folds(spark.range(90), 3, seed=1)
    >>> sorted(map(tuple, folded.groupBy("fold").count().collect()))
    [(0, 30), (1, 30), (2, 30)]

    The other arguments and the guarantees are those of `split`.
    """
    rows, wrap = unwrap(df)
    folds = check_size("folds", folds, minimum=2, remedy="use a number such as 5")
    if folds > MAX_PARTS:
        raise ValueError(f"folds is {folds}; use at most {MAX_PARTS}")
    check_new_column(rows, "output_col", output_col)
    population = Population.of(rows, by=by, id=id, cluster=cluster)
    seed = derive_seed(resolve_seed(seed), "folds")
    with described(rows.sparkSession, "assign_folds"), Pins() as pins:
        cut, _ = _cut(population, [Fraction(1, folds)] * folds, seed, pins, pin_input=True)
    fold = F.expr(f"coalesce({cutoffs_reached(folds - 1)}, 0)")
    return wrap(without_helpers(extended(cut, {output_col: fold})))


def _cut(
    population: Population, shares: list[Fraction], seed: int, pins: Pins, pin_input: bool
) -> tuple[DataFrame, list[int]]:
    """Return the keyed rows with CUTOFFS, where each later part starts, and the parts' sizes."""
    by_position = not population.id
    cheap = population.lineage.cheap and population.keys_hold_still
    if by_position:
        population = population.identified_by_position()
    if by_position and pin_input:
        population, cheap = population.pinned_as(pins.result(population.rows)), False
    units = population if cheap else population.narrowed(pins)
    if population.clustered:
        units = distinct_clusters(units, pins)

    census = Census.take(units, pins)
    if by_position:
        # Positions repeat in a split of one of these parts. Its size differs, so salt by it.
        seed = derive_seed(seed, census.rows)
    rounded = _round_shares(census, shares, seed)
    ends = [list(accumulate(row))[:-1] for row in rounded]
    cut = _cut_after(ends, population.keyed(seed), census, seed, pins)
    if not by_position and not population.clustered:
        _check_ids(population, cut, census.rows)
    return cut, [sum(row[part] for row in rounded) for part in range(len(shares))]


def _cut_after(
    ends: list[list[int]], keyed: DataFrame, census: Census, seed: int, pins: Pins
) -> DataFrame:
    """Add CUTOFFS. For each group size, `ends` has the running totals of the parts but the last."""
    keys, groups = census.population.keyed(seed), census.strata.groups
    if not ends:
        return with_cutoffs(keyed, [])
    if not groups:
        ranks = [end + 1 for end in ends[0] if end < census.rows]
        if (found := cutoffs_in_bands(keys, ranks, census.rows)) is not None:
            return with_cutoffs(keyed, found)
    dealt = census.deal(ends, seed)
    starts = dealt.adding({RANKS: f"transform({DEALT}, before -> before + 1)"})
    count = starts.length * len(ends[0])
    table = find_cutoffs(keys, groups, lambda k: starts.attach(k, [RANKS]), count, census.largest)
    return attach_cutoffs(keyed, Lookup(table, groups, count, starts.has_null), pins.result)


def _round_shares(census: Census, shares: list[Fraction], seed: int) -> list[list[int]]:
    """For each group size, how many rows the groups of that size give to each part."""
    rng = generator(seed, "rounding")
    if census.strata.length == 1:
        return [
            largest_remainder([share * census.rows for share in shares], [1] * len(shares), rng)
        ]
    return controlled_rounding([size * n for size, n in census.sizes.items()], shares, rng)


def _check_ids(population: Population, cut: DataFrame, rows: int) -> None:
    """Rows that share an id share a key, so they fall in one part or sit on a cut-off together.

    Only the latter changes a size. Checking every id would take longer than the split itself.
    """
    if rows > CHECKED_IDS:
        on_cutoff = f"array_contains({CUTOFFS}.{TIE}, {TIE})"
        watched = f"{KEY} < {literal(CHECKED_IDS / rows)}"
        cut = cut.where(f"{watched} OR {on_cutoff} OR {any_null(population.ids)}")
    validity.check_rows(population, cut, few=False)


def _check_shares(shares: object) -> list[Fraction]:
    if not isinstance(shares, Iterable) or isinstance(shares, str | Mapping | set):
        raise TypeError(
            f"shares must be a list, got {describe(shares)}; use one such as [0.8, 0.2]"
        )
    parts = [check_share(f"shares[{index}]", share) for index, share in enumerate(shares)]
    if not any(parts):
        raise ValueError(f"shares has nothing above 0, got {shares!r}; use such as [0.8, 0.2]")
    if len(parts) > MAX_PARTS:
        raise ValueError(f"shares has {len(parts)} parts; use at most {MAX_PARTS}")
    total = sum(parts)
    return [part / total for part in parts]
