"""Matplotlib drawings, from plain arrays."""
