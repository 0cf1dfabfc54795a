"""A table's encoded rows: loaded, summarised, streamed or sampled."""
