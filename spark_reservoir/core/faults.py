"""Faults in the data, worded once for both engines. Columns and values arrive as text."""


def split_before(columns: str) -> ValueError:
    return ValueError(
        f"the values of {columns} fall into the parts too unevenly for chance, so a stable split "
        "with this seed has split them before; use another seed, or make all parts in one call"
    )
