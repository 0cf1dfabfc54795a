"""The table of formats. A file is known by how it starts, and is otherwise text."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeAlias

from regscale.readers.delimited import DelimitedFile, open_delimited
from regscale.readers.held import HeldTable
from regscale.readers.options import ReadOptions
from regscale.readers.parquet import ParquetFile, is_parquet, open_parquet
from regscale.readers.statistical import open_statistical
from regscale.readers.text import open_bytes
from regscale.runtime.spelling import option

TableFile: TypeAlias = DelimitedFile | ParquetFile | HeldTable

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OLD_STATA = tuple(bytes([release, order, 1]) for release in range(104, 116) for order in (1, 2))
_READ: dict[tuple[bytes, ...], Callable[[Path, str], HeldTable]] = {
    (b"<stata_dta>", *_OLD_STATA): partial(open_statistical, "Stata", "dta"),
    (b"$FL2", b"$FL3"): partial(open_statistical, "SPSS", "sav"),
    (bytes(12) + b"\xc2\xea\x81\x60",): partial(open_statistical, "SAS", "sas7bdat"),
    (b"HEADER RECORD*******LIB",): partial(open_statistical, "SAS", "xport"),
}
_REFUSED = {  # once they are decompressed
    (b"X\n\0\0", b"RDX2\n", b"RDX3\n"): "a file of R",
    (b"ARROW1\0", b"FEA1"): "a Feather file",
    (b"SQLite format 3\0",): "an SQLite database",
    (b"\x89HDF",): "an HDF5 file",
    (b"MATLAB 5.0", b"MATLAB 7.3"): "a file of MATLAB",
    (b"\x93NUMPY",): "a NumPy array",
    (b"%PDF-",): "a PDF",
} | dict.fromkeys(_READ, "a compressed file of Stata, SPSS or SAS")


def open_file(options: ReadOptions, named: tuple[Path, str]) -> TableFile:
    """Find a file's format and its names."""
    path, label = named
    with path.open("rb") as file:
        start = file.read(32)
    if start.startswith(_WORKBOOKS):
        from regscale.readers.workbook import open_workbook  # slow to import

        return open_workbook(path, label, options)
    if options.sheet is not None:
        raise ValueError(f"{option('sheet')} needs a workbook, and {label} is not one")
    for read in (read for starts, read in _READ.items() if start.startswith(starts)):
        return read(path, label)
    if is_parquet(path):
        return open_parquet(path, label)
    with open_bytes(path, label) as stream:
        start = stream.read(32)
    for kind in (kind for starts, kind in _REFUSED.items() if start.startswith(starts)):
        raise ValueError(f"{label} is {kind}, which is not read; export it as CSV or Parquet")
    return open_delimited(path, label, options)
