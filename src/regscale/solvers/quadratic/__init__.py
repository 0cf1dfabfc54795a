"""Least squares with a non-smooth penalty."""
