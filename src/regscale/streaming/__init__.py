"""One-pass summaries of chunks and Dask collections."""
