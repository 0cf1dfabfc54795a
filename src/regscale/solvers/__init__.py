"""Penalised regression solvers: arrays in, results out."""
