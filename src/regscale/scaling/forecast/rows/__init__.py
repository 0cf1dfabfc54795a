"""Populations of rows like the pilot's, for any loss."""
