"""The tables in a folder."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from regscale.readers import parquet
from regscale.readers.cells import tidy

_TABLES = (".csv", ".tsv", *parquet.SUFFIXES)
_LOGGED = {"metadata/*.metadata.json": "an Iceberg", ".hoodie": "a Hudi"}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def data_files(folder: Path) -> dict[Path, dict[str, str]]:
    """List the tables in and below a folder, each with the keys of its partition.

    Hidden files and markers like _SUCCESS are left out. Workbooks count only where there is no
    other table: beside one they are copies or notes.
    """
    paths, visited = list[Path](), {os.path.realpath(folder)}
    versioned: dict[Path, dict[str, str]] = {}
    for parent, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
        for marker, kind in _LOGGED.items():
            if any(Path(parent).glob(marker)):
                raise ValueError(
                    f"{parent} is {kind} table, which keeps deleted rows; export it as Parquet"
                )
        if "_delta_log" in folders:
            versioned |= _delta_files(Path(parent))
            folders.clear()
            continue
        paths += [Path(parent, name) for name in files if _is_shown(name)]
        names = sorted(filter(_is_shown, folders))
        folders.clear()
        for name in names:  # a link may lead to a folder that is read anyway
            if (real := os.path.realpath(Path(parent, name))) not in visited:
                visited.add(real)
                folders.append(name)
    tables = [path for path in paths if _suffix(path) in _TABLES]
    if not (tables or versioned):
        tables = [path for path in paths if path.suffix.lower() in _WORKBOOKS]
    found = {path: _hive_keys(path.relative_to(folder)) for path in tables if path.is_file()}
    return dict(sorted((found | versioned).items()))


def _hive_keys(path: Path) -> dict[str, str]:
    """Read folders such as year=2024."""
    if not (names := [part.partition("=")[0] for part in path.parent.parts if "=" in part[1:]]):
        return {}
    from pyarrow import dataset  # slow to import

    schema = pa.schema([(unquote(name), pa.string()) for name in names])
    return _keys(dataset.HivePartitioning(schema).parse(f"/{path.as_posix()}"))


def _keys(partition: Any) -> dict[str, str]:
    from pyarrow import dataset

    found = sorted(dataset.get_partition_keys(partition).items())
    return {tidy(name): "" if value is None else str(value) for name, value in found}


def _delta_files(folder: Path) -> dict[Path, dict[str, str]]:
    """List the files of the latest version. The others hold rows that were deleted."""
    try:
        import deltalake
    except ImportError:
        raise ImportError(
            f"{folder} is a Delta Lake table, which needs the delta extra: "
            'run pip install ".[delta]" in the regscale source folder'
        ) from None
    try:
        fragments = deltalake.DeltaTable(folder.resolve()).to_pyarrow_dataset().get_fragments()
        return {folder / each.path: _keys(each.partition_expression) for each in fragments}
    except deltalake.exceptions.DeltaError as error:
        raise ValueError(f"{folder} is a Delta Lake table that cannot be read: {error}") from None


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "_", "~$"))


def _suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def _raise(error: OSError) -> None:
    raise error
