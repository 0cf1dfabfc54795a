"""Threads, Ctrl-C, warnings and atomic files."""
