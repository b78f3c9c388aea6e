"""What a store samples. These are fixed when it is created."""

from dataclasses import asdict, dataclass, field
from datetime import timedelta

from spark_reservoir.core.checks import check_size, describe

# An update sorts a group's stored and new rows in one task.
MAX_ROWS = 10_000_000
# A key holds (seconds since 1970) / half-life, and must leave enough bits for its random part.
MIN_HALF_LIFE = timedelta(milliseconds=10)


@dataclass(frozen=True)
class Settings:
    n: int
    by: list[str]
    weight: str | None
    time_col: str | None
    half_life_seconds: float | None
    id: list[str] = field(default_factory=list)

    @classmethod
    def parse(
        cls,
        n: object,
        by: object,
        weight: object,
        time_col: object,
        half_life: object,
        id: object = None,
    ) -> "Settings":
        size = check_size("n", n)
        if size > MAX_ROWS:
            raise ValueError(f"n is {size:,}; a store holds at most {MAX_ROWS:,} rows per group")
        if (time_col is None) != (half_life is None) and (time_col is None or id is None):
            raise ValueError(
                "time_col and half_life go together; give both, or neither, or time_col with id"
            )
        if half_life is not None and not isinstance(half_life, timedelta):
            raise TypeError(
                f"half_life must be a timedelta, got {describe(half_life)}; "
                "use one such as timedelta(days=7)"
            )
        if half_life is not None and half_life < MIN_HALF_LIFE:
            raise ValueError(f"half_life is {half_life}; use 10 milliseconds or more")
        return cls(
            size,
            _check_names("by", by),
            None if weight is None else _check_name("weight", weight),
            None if time_col is None else _check_name("time_col", time_col),
            None if half_life is None else half_life.total_seconds(),
            _check_names("id", id),
        )

    @property
    def is_plain(self) -> bool:
        return not self.by and self.weight is None and self.half_life_seconds is None

    def differences(self, other: "Settings") -> str:
        ours, theirs = asdict(self), asdict(other)
        differing = [name for name in ours if ours[name] != theirs[name]]
        return ", ".join(f"{name}={ours[name]!r}, not {theirs[name]!r}" for name in differing)

    def __str__(self) -> str:
        given = {name: value for name, value in asdict(self).items() if value or name == "n"}
        return ", ".join(f"{name}={value!r}" for name, value in given.items())


def _check_names(argument: str, given: object) -> list[str]:
    if argument == "id" and isinstance(given, list | tuple) and not given:
        raise ValueError("id is an empty list; name a column, or leave it out")
    names = [] if given is None else given if isinstance(given, list | tuple) else [given]
    return [_check_name(argument, name) for name in names]


def _check_name(argument: str, name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(
            f"{argument} must be a column name, got {describe(name)}, which a store cannot save; "
            "add it to the rows with withColumn"
        )
    return name
