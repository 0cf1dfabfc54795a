"""Curves and pairs: columns in, more columns out."""

KINDS = ("linear", "curves", "pairs")  # from the simplest
AUTO = "auto"  # lets cross-validation choose among them
