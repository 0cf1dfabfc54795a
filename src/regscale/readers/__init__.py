"""From bytes to cells: text files, Parquet, workbooks and data frames."""

try:
    import pyarrow  # noqa: F401
except ImportError as error:
    # pip pairs the newest pyarrow with NumPy 1, since pyarrow does not declare what it needs.
    raise ImportError(
        f'{error}; beside NumPy 1, reading tables needs: pip install "pyarrow<26"'
    ) from None
