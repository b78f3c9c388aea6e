"""The Spark engine: give each unit a random key, and keep each group's quota of smallest keys.

A call goes down this list, and imports point the same way.

    designs/                  what each kind of design does with its keys: one file for each
    plans/                    the ways to find the smallest keys without sorting every row
    quotas, census, reuse     how many rows each group gives, and which keys are still unused
    engine, facts, planner    choose a plan, and run a design on one snapshot of its input
    population, keys          the caller's groups, ids and weights, and the keys made from them

Rows stay in the JVM.
"""
