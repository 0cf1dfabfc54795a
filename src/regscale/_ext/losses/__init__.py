"""One compiled kernel for each loss."""
