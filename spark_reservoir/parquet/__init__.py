"""Parquet's footers and row groups: the rows at given positions."""
