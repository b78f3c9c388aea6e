"""Options that do not go together. These are refused before any file is read."""

from typing import Any

import click

# The options that choose a design, and those that the design then has no use for.
_UNUSED = {
    "balance": "cluster weight pps replace lazy min_per_group max_per_group draw_col",
    "budget": "cluster weight pps replace lazy min_per_group max_per_group draw_col",
    "pps": "fraction weight replace oversample lazy min_per_group max_per_group draw_col",
}


def check_sample(arguments: dict[str, Any]) -> None:
    def given(name: str) -> bool:
        return (
            arguments[name] is not None and arguments[name] is not False and arguments[name] != ()
        )

    if sum(map(given, ["n", "fraction", "balance", "budget"])) != 1:
        raise click.UsageError("give one of -n, --fraction, --balance and --budget")
    if given("budget") != given("cost"):
        raise click.UsageError("--budget and --cost go together; give both, or neither")
    if given("balance") and not given("by"):
        raise click.UsageError("--balance needs --by, the column that holds the classes")
    for design in filter(given, _UNUSED):
        for name in filter(given, _UNUSED[design].split()):
            raise click.UsageError(f"--{design} cannot be combined with --{name.replace('_', '-')}")
    if (allocation := arguments["allocation"]) != "each":
        if not given("by"):
            raise click.UsageError(f"--allocation {allocation} needs --by, the column of groups")
        listed = isinstance(arguments["n"] or arguments["fraction"], dict)
        if listed or any(map(given, _UNUSED)):
            raise click.UsageError(
                f"--allocation {allocation} cannot be combined with --balance or GROUP=SIZE, nor "
                "with --budget or --pps, which set the groups' sizes themselves; leave one out"
            )


def check_parts(arguments: dict[str, Any]) -> None:
    if arguments["stable"] and arguments["seed"] is None:
        raise click.UsageError("--stable needs --seed, the same in every run")
    if arguments["unit"] and not arguments["cluster"]:
        raise click.UsageError("--unit needs --cluster; without it, sizes count rows already")
