"""Runs a design on one snapshot of its input, under the plan that the planner chooses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from pyspark.sql import DataFrame

from spark_reservoir.core.designs.design import Design
from spark_reservoir.dataframe import planner
from spark_reservoir.dataframe.facts import InputFacts
from spark_reservoir.dataframe.fetching import Fetcher, NeedsScanError
from spark_reservoir.dataframe.population import Population
from spark_reservoir.spark.pinning import NoPins, Pins

Drawn = TypeVar("Drawn")


class NeedsPinError(RuntimeError):
    """Two reads of the input disagreed, or no check could show that they agree."""

    def __init__(self) -> None:
        super().__init__("the input changed between two reads, even on a pin; run again")


@dataclass(frozen=True)
class Call:
    """All that a design's `draw` is given."""

    population: Population
    plan: planner.Plan
    pins: Pins
    # The design's own seed, made from the caller's.
    seed: int
    given_seed: int
    # It is there if the plan may fetch rows.
    fetcher: Fetcher | None = None

    @property
    def design(self) -> Design:
        return self.population.design

    def narrowed(self, keyed: DataFrame, chosen: int) -> DataFrame:
        """Leave out the columns that are quicker to fetch for about this many chosen rows."""
        return self.fetcher.narrowed(keyed, chosen) if self.fetcher else keyed

    def completed(self, rows: DataFrame) -> DataFrame:
        """Give the chosen rows any columns that were left out."""
        return self.fetcher.completed(rows, self.pins) if self.fetcher else rows


@contextmanager
def run(
    df: DataFrame, design: Design, seed: int, draw: Callable[[Call], Drawn], lazy: bool = False
) -> Iterator[tuple[Drawn, Pins]]:
    """Yield what `draw` returns, and the pins that it reads. Hand over any that must last.

    No reading of a plan can foresee everything, since the cores or the files can change between
    two jobs. So a draw checks its own rows, and if they show a change it runs again on a pin.
    """
    population = Population.of(df, design)
    facts = population.facts()
    plan = planner.choose(design, facts, lazy)
    with Pins() if plan.pins else NoPins() as pins:
        fetcher = Fetcher(df, facts) if plan.may_fetch else None
        call = Call(population, plan, pins, design.key_seed(seed), seed, fetcher)
        try:
            try:
                drawn = _attempt(call, facts, draw)
            except NeedsScanError:
                drawn = _attempt(replace(call, fetcher=None), facts, draw)
        except NeedsPinError:
            plan = planner.choose(design, facts, lazy, moved=True)
            drawn = _attempt(replace(call, plan=plan, fetcher=None), facts, draw)
        yield drawn, pins


def _attempt(call: Call, facts: InputFacts, draw: Callable[[Call], Drawn]) -> Drawn:
    plan, rows = call.plan, call.population.rows
    if plan.pins_input:
        rows = call.pins.pin(rows)
    call = replace(call, population=replace(call.population, rows=rows, tasks=plan.tasks))
    if not plan.watches_input:
        return draw(call)
    before = facts.fingerprint()
    drawn = draw(call)
    if facts.fingerprint() != before:
        raise NeedsPinError
    return drawn
