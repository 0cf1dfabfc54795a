"""What the user said about how to read the files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a setting to be found out."""

    separator: str | None = None
    header_line: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    wanted: str | None = None  # a column that the table has, which tells a workbook's sheets apart
    every_row: bool = False  # keep a row of empty cells or of totals
    verbatim: tuple[str, ...] | None = None  # the columns that must stay text, if not all
    progress: bool = False
    scratch_bytes: float = 2e9  # of temporary files, which save parsing a file again
