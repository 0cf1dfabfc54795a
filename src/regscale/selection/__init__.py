"""Folds, cross-validation and alpha grids."""
