"""Estimates and their errors. Spark adds up each stratum and domain, and NumPy does the rest."""
