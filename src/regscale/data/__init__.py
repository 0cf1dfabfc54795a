"""Validation, centring and mergeable moments."""
