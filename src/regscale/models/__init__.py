"""The table of models, and the public paths."""
