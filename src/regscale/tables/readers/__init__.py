"""From bytes to cells: text files, Parquet, workbooks and data frames."""
