"""Compiled kernels, built from the Cython sources in the top-level ``_ext`` folder."""
