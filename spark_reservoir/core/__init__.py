"""Reservoirs, merges, seeds and argument checks. Nothing here imports PySpark."""
