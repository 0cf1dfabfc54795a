"""The tables in a folder."""

import os
from pathlib import Path

from regscale.readers import parquet, workbook

_TABLES = (".csv", ".tsv", *parquet.SUFFIXES)
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def data_files(folder: Path) -> list[Path]:
    """List the tables in and below a folder, without hidden files and markers like _SUCCESS.

    Workbooks count only where there is no other table: beside one they are copies or notes.
    """
    paths, visited = [], {os.path.realpath(folder)}
    for parent, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
        paths += [Path(parent, name) for name in files if _is_shown(name)]
        names = sorted(filter(_is_shown, folders))
        folders.clear()
        for name in names:  # a link may lead to a folder that is read anyway
            if (real := os.path.realpath(Path(parent, name))) not in visited:
                visited.add(real)
                folders.append(name)
    tables = [path for path in paths if _suffix(path) in _TABLES]
    tables = tables or [path for path in paths if path.suffix.lower() in workbook.SUFFIXES]
    return sorted(path for path in tables if path.is_file())


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "_", "~$"))


def _suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def _raise(error: OSError) -> None:
    raise error
