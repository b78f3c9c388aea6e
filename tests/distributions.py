"""Exact distributions, the chi-square test against them, and biased samplers to prove its power.

Outcomes are whole subsets, since a sampler can be right for each item and wrong for pairs. Every
trial is seeded and the level is 1e-6, so a failure means a fault.
"""

from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations, product
from math import prod
from random import Random

from scipy.stats import chisquare

LEVEL = 1e-6


def p_value(outcomes, exact):
    seen = Counter(outcomes)
    if not seen.keys() <= exact.keys():
        return 0.0
    trials = seen.total()
    expected = [float(p) * trials for p in exact.values()]
    assert min(expected) >= 4, "too few trials for a chi-square test"
    return chisquare([seen[outcome] for outcome in exact], expected).pvalue


def fits(outcomes, exact):
    return p_value(outcomes, exact) > LEVEL


def equally_likely(outcomes):
    outcomes = list(outcomes)
    return dict.fromkeys(outcomes, Fraction(1, len(outcomes)))


def subset(items):
    return tuple(sorted(items))


def uniform_subsets(size, k):
    return equally_likely(combinations(range(size), k))


def successive_draws(weights, k):
    weights = [Fraction(weight) for weight in weights]
    exact = Counter()
    for order in permutations([i for i, weight in enumerate(weights) if weight], k):
        left, chance = sum(weights), 1
        for i in order:
            chance *= weights[i] / left
            left -= weights[i]
        exact[subset(order)] += chance
    return dict(exact)


def independent_draws(weights, k):
    weights = [Fraction(weight) for weight in weights]
    exact = Counter()
    for draws in product([i for i, weight in enumerate(weights) if weight], repeat=k):
        exact[subset(draws)] += prod(weights[i] / sum(weights) for i in draws)
    return dict(exact)


def off_by_one_reservoir(items, k, seed):
    """SPARK-18678: the count goes up after the draw, not before it."""
    rng, items = Random(seed), list(items)
    samples = items[:k]
    for count, item in enumerate(items[k:], k):
        if (slot := rng.randrange(count)) < k:
            samples[slot] = item
    return samples, len(items)


def coin_flip_merge(pairs, k, seed):
    """Picks an input for each slot in proportion to its count, which it never reduces."""
    rng = Random(seed)
    pools = [rng.sample(samples, len(samples)) for samples, _ in pairs]
    merged = []
    while len(merged) < k:
        (pool,) = rng.choices(pools, [count for _, count in pairs])
        if pool:
            merged.append(pool.pop())
    return merged, sum(count for _, count in pairs)


def scaled_uniform_keys(weights, k, seed):
    """Ranks by u / w, a tempting key that favours heavy items too much."""
    rng = Random(seed)
    keys = {i: rng.random() / weight for i, weight in enumerate(weights) if weight}
    return sorted(keys, key=keys.get)[:k]
