"""Least squares on the best few columns: a local search, then branch and bound."""
