"""Chooses how to run a design. This is pure, and every plan gives the same rows."""

from dataclasses import dataclass, replace
from enum import Enum
from math import inf
from typing import Protocol

from spark_reservoir.core.designs.allocation import Each, Parts
from spark_reservoir.core.designs.design import Clusters, Decayed, Design
from spark_reservoir.parquet.costs import CODEGEN_FIELDS, MAX_POSITIONS

# Each limit ends with how many times longer its job took without the shortcut, on two cores.

# Below this size, sorting everything takes less time than one more job (3.0).
SMALL_BYTES = 4 * 2**20
# Spark's top-n allocates a heap for n rows in every task, however few rows there are.
TOP_ROWS = 100_000
# Up to this n, few enough rows pass the one-pass filter that even a cheap count is wasted (1.3).
ONE_PASS_ROWS = 5_000
# Up to this n by weight, a loose threshold from a few weights beats adding them all up (1.4).
PILOT_ROWS = 5_000
# A top-n merges n rows from every partition in one task, which is given at most this many.
FUNNEL_ROWS = 1_000_000
# Ceilings add an aggregate for each row wanted from a group. Up to this many, they let far fewer
# rows of small groups through than thresholds do (2.4 with groups of 30 rows).
CEILING_ROWS = 8
# The most whole rows of one group that a task is given to sort.
TASK_ROWS = 200_000
# Without groups, trimming the excess from more candidates than this beats sorting them (1.5).
TRIM_ROWS = 50_000
# Up to this many rows in all, sorting them beats the extra jobs that find cut-offs (1.3).
SORT_ROWS = 2_000_000
# Groups up to this size have their keys sorted, as a histogram would be as long as they are (1.3).
SMALL_GROUP_ROWS = 256
# Past this many groups of one size, several tasks share the work of putting them in order (1.4).
TURN_GROUPS = 2_000_000
# Up to this many parts, scanning a columnar file for each beats reading one shared pin (1.5). A
# part of fewer rows could pass the check of those scans by luck.
COPIED_PARTS, MIN_COPIED_ROWS = 4, 1_000
# Each task pays to start a shuffle, so tiny partitions are packed into tasks of this size. At least
# Spark's default number of shuffle partitions is left (4.2 with 2,000 partitions).
TASK_BYTES, MIN_TASKS = 4 * 2**20, 200
# The members of an ensemble share one pass while they draw at most this many rows in all, each of
# which the driver lists.
POOL_ROWS = 1_000_000
# A core scans this many bytes in about the time that the jobs around a fetch take, so smaller files
# are not even looked at. A scan of wide rows is several times slower.
FETCH_BYTES, WIDE_FETCH_BYTES = 96 * 2**20, 12 * 2**20


class Facts(Protocol):
    """What is known about the input. Some facts cost a call to Spark, so ask only for need."""

    @property
    def same_rows(self) -> bool:
        """Every evaluation gives the same groups, ids and weights, in some order."""

    @property
    def same_order(self) -> bool:
        """Every evaluation also gives them in the same places."""

    @property
    def reads_catalog(self) -> bool:
        """It reads a catalog's table, which can gain or lose files at any time."""

    @property
    def reads_cache(self) -> bool:
        """It reads a cache, which can be dropped or filled anew at any time."""

    @property
    def relists(self) -> bool:
        """Every action lists its folders anew, as under Connect."""

    @property
    def cheap(self) -> bool:
        """Reading the groups, ids and weights costs much less than reading whole rows."""

    @property
    def only_scans(self) -> bool:
        """Whole rows, too, come straight from columnar files or a cache."""

    @property
    def is_one_parquet_scan(self) -> bool:
        """It only filters and projects the rows of some Parquet files."""

    @property
    def fields(self) -> int:
        """Of a whole row, with nested ones."""

    @property
    def cores(self) -> int: ...

    @property
    def bytes(self) -> float: ...

    @property
    def partitions(self) -> float: ...


class Step(Enum):
    ONE_PASS = "sort what passes a filter that needs no count"
    PILOT = "keep the rows under a key that the first weights suggest, and sort them"
    CEILINGS = "keep the rows under a key that is sure to be high enough, and sort them"
    THRESHOLDS = "count, keep the rows under a key that is likely high enough, and cut among them"
    SORT = "sort every row, if the counts show that to be quick"
    CUTOFFS = "find each group's cut-off from the keys alone, and filter on it"


@dataclass(frozen=True)
class Plan:
    # Whether rows are pinned and checked during the call. If not, the checks join the query.
    pins: bool
    # The whole input is pinned first, so that every job reads the same rows.
    pins_input: bool = False
    # The input is read more than once unpinned, so it is compared before and after.
    watches_input: bool = False
    # Keys are tested for signs of an earlier call that used them.
    tests_keys: bool = False
    # Counting is cheap, and so is a second look at the groups, ids and weights.
    cheap: bool = False
    # A count describes the rows that are later read, so the result's size is checked against it.
    counts_hold: bool = False
    # Every evaluation gives each unit the same key. Only the steps that count need to know.
    steady_keys: bool = False
    # The first of these steps that succeeds gives the rows. Splits have none.
    steps: tuple[Step, ...] = ()
    # The steps may run on the keys alone, and the chosen rows be fetched afterwards. That depends
    # on how many they are and on the files' layout, which `parquet/costs.py` weighs.
    may_fetch: bool = False
    # Read the input in this many tasks, if not in one for each partition.
    tasks: int | None = None
    # A split of costly input pins its keys, which it reads several times (1.3).
    pins_keys: bool = False
    # A split scans the input once for each part, and pins the parts.
    pins_parts: bool = False
    # Oversampling pins its whole copies of groups, which are otherwise a view of the input.
    pins_copies: bool = False

    def sorts_candidates(self, most: int, can_trim: bool) -> bool:
        """Whether to sort the rows under the thresholds, `most` of which are in one group."""
        return not self.pins or most <= (TRIM_ROWS if can_trim else TASK_ROWS)

    def tasks_for(self, rows: float) -> int:
        """How many tasks should share a little work on this many rows."""
        return int(rows // (TASK_ROWS + 1)) + 1

    def sorts_all(self, rows: int, largest_group: int, fits_top_n: bool) -> bool:
        """Whether to sort every row. Cut-offs on keys that change would first have to pin them."""
        if self.steady_keys:
            return largest_group <= TASK_ROWS and rows <= SORT_ROWS
        return largest_group <= TASK_ROWS or fits_top_n or not self.pins


def choose(design: Design, facts: Facts, lazy: bool = False, moved: bool = False) -> Plan:
    """`moved` says that an earlier try found the input to change between its jobs."""
    if lazy and design.stable:
        return Plan(pins=False)
    cuts, clustered = design.keeps_all_rows, isinstance(design.unit, Clusters)
    # These designs read the input twice, and are wrong unless both reads agree.
    must_agree = design.needs_sizes or clustered or design.counts_input
    pins_input = not lazy and (moved or (must_agree and not facts.same_rows))
    pins_input = pins_input or (cuts and not _can_leave_parts_unpinned(design, facts))
    if design.purpose in ("pps", "budget") and design.by_position:  # they read the keys twice
        pins_input = pins_input or not facts.same_order
    cheap = not pins_input and facts.cheap
    tasks = int(max(MIN_TASKS, facts.bytes / TASK_BYTES)) if cheap else inf
    plan = Plan(
        pins=not lazy,
        pins_input=pins_input,
        tests_keys=not lazy and not design.by_position,
        cheap=cheap,
        tasks=int(tasks) if facts.partitions > 2 * tasks else None,
    )
    watched = plan.pins and not pins_input
    if cuts:
        pins_keys = not cheap and not clustered and facts.bytes > SMALL_BYTES
        pins_parts = design.by_position and not pins_input
        return replace(plan, watches_input=watched, pins_keys=pins_keys, pins_parts=pins_parts)

    units_pinned = pins_input or (clustered and plan.pins)
    plan = replace(plan, may_fetch=plan.pins and not units_pinned and _may_fetch(design, facts))

    def steady_keys() -> bool:
        return units_pinned or (facts.same_order if design.by_position else facts.same_rows)

    if design.oversample and plan.pins and not units_pinned:
        plan = replace(plan, pins_copies=not _lasts(facts) or facts.relists)
    n = design.quota.n if isinstance(design.quota, Each) and design.takes_first_n else None
    if n is not None and (
        _suits_one_pass(design, n, facts, cheap and not clustered)
        or (lazy and (fits_top_n(design.grouped, n) or not steady_keys()))
    ):
        return replace(plan, steps=(Step.ONE_PASS,), watches_input=watched and must_agree)

    steps = [Step.SORT, Step.CUTOFFS]
    # A threshold is a guess that must be checked, and none can predict a decayed key.
    if plan.pins and not isinstance(design.key, Decayed):
        steps.insert(0, Step.THRESHOLDS)
        few_each = n is not None and n + design.needs_runner_up <= CEILING_ROWS
        if few_each and design.grouped and not design.weighted and steady_keys():
            steps.insert(0, Step.CEILINGS)
        few = n is not None and n <= PILOT_ROWS and not design.grouped
        if few and design.weighted and cheap and not design.needs_sizes:
            steps.insert(0, Step.PILOT)
    return replace(
        plan,
        steps=tuple(steps),
        counts_hold=pins_input or facts.same_rows,
        steady_keys=steady_keys(),
        watches_input=watched and facts.same_rows,
    )


def fits_top_n(grouped: bool, n: int) -> bool:
    return not grouped and n <= TOP_ROWS


def _may_fetch(design: Design, facts: Facts) -> bool:
    if isinstance(design.quota, Each) and design.quota.n > MAX_POSITIONS:
        return False
    if not facts.is_one_parquet_scan or facts.bytes <= SMALL_BYTES:
        return False
    least = WIDE_FETCH_BYTES if facts.fields > CODEGEN_FIELDS else FETCH_BYTES
    return facts.bytes >= least * facts.cores and facts.same_order


def _suits_one_pass(design: Design, n: int, facts: Facts, cheap: bool) -> bool:
    if facts.bytes <= SMALL_BYTES:
        return True
    if not fits_top_n(design.grouped, n) or n * facts.partitions > FUNNEL_ROWS:
        return False
    if isinstance(design.key, Decayed) or not cheap:
        return True
    return design.plain and design.by_position and n <= ONE_PASS_ROWS


def _lasts(facts: Facts) -> bool:
    """Whether a view of steady input will stay as it is. One of a table follows any change."""
    return not facts.reads_catalog and not facts.reads_cache


def _can_leave_parts_unpinned(design: Design, facts: Facts) -> bool:
    """Whether a split can do without a pin of its whole input."""
    if not design.by_position:
        return _lasts(facts)
    few = isinstance(design.quota, Parts) and len(design.quota.shares) <= COPIED_PARTS
    large = facts.bytes > SMALL_BYTES
    return design.returns_parts and few and large and facts.same_order and facts.only_scans
