"""Reservoirs, merges, rounding, seeds and argument checks. Nothing here imports PySpark."""
