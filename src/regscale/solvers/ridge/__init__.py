"""Least squares with an L2 penalty, in closed form."""
