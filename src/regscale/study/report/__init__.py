"""One page that answers every question about a table."""
