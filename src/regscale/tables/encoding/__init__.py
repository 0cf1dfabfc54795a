"""From cells to the columns of a regression."""
