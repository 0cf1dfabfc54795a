"""Exact risk and optimal strength for one coefficient."""
