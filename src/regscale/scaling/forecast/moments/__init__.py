"""Populations known by their moments alone: for summaries, and for very tall least squares."""
