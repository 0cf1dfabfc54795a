"""The best penalty, and its risk, at another training size."""
