"""The local engine: the definition of each design on Arrow and NumPy, with no Spark.

It computes every key, sorts, and keeps each group's quota. Its hashes and seeds are those of the
Spark engine, so both choose the same rows. It sees only the groups, ids and weights, and answers
with row numbers.
"""
