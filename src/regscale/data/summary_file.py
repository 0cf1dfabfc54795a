"""The stored form of a summary: a zip of ``.npy`` arrays, which NumPy reads as an ``.npz``."""

import os
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from regscale.data.moments import Moments
from regscale.runtime.atomic import atomic_write

Levels: TypeAlias = tuple[tuple[Moments, ...], ...]
_Contents: TypeAlias = tuple[Levels, frozenset[int], tuple[str, ...] | None]

FORMAT = 1
# The shape of every summary. Ten slots deal evenly into 2, 5 or 10 folds, and 23 halvings bring a
# billion rows down to about a hundred. Changing either needs a new FORMAT.
LEVELS, SLOTS = 24, 10

_VERSION = "regscale_summary_format"


def write_summary(
    path: str | os.PathLike[str],
    levels: Levels,
    keys: frozenset[int],
    columns: tuple[str, ...] | None,
) -> None:
    """Store every block's counts, and the mean and upper triangle of those that have weight."""
    filled = [block for level in levels for block in level if block.weight > 0]
    width = len(levels[0][0].mean)
    upper = np.triu_indices(width)
    triangles = np.empty((len(filled), len(upper[0])))
    for triangle, block in zip(triangles, filled, strict=True):
        triangle[:] = block.scatter[upper]
    arrays: dict[str, Any] = {
        _VERSION: np.int64(FORMAT),
        "n_rows": np.array([[block.n_rows for block in level] for level in levels], np.int64),
        "weight": np.array([[block.weight for block in level] for level in levels], np.float64),
        "mean": np.reshape([block.mean for block in filled], (-1, width)),
        "scatter": triangles,
        "keys": np.array(sorted(keys), np.uint64),
        "columns": np.array(columns or (), np.str_),
    }
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def read_summary(path: str | os.PathLike[str]) -> _Contents:
    """Return the arguments of `write_summary`, after checking all of them."""
    with open(os.fspath(path), "rb") as file:
        try:
            arrays = _read_arrays(file)
            version = int(_field(arrays, _VERSION, "i", ()))
            if version <= FORMAT:
                return _unpack(arrays)
        except MemoryError:
            raise
        except Exception as error:  # zipfile and NumPy raise a dozen kinds on bad bytes
            raise ValueError(f"{path} is damaged, or is not a regscale summary: {error}") from None
    raise ValueError(
        f"{path} is a summary of format {version}, and this release reads up to format {FORMAT}; "
        "upgrade regscale"
    )


def _read_arrays(file: BinaryIO) -> dict[str, NDArray[Any]]:
    with zipfile.ZipFile(file) as archive:
        # Checksums first, so that no damaged header is believed.
        if (damaged := archive.testzip()) is not None:
            raise ValueError(f"{damaged!r} fails its checksum")
        if f"{_VERSION}.npy" not in archive.namelist():
            raise ValueError("it has no format number")
    file.seek(0)
    with np.load(file, allow_pickle=False) as stored:
        return dict(stored)


def _field(
    arrays: Mapping[str, NDArray[Any]], name: str, kind: str, shape: tuple[int | None, ...]
) -> NDArray[Any]:
    """Return a finite array of this kind of dtype and this shape. ``None`` is any length."""
    if name not in arrays:
        raise ValueError(f"{name} is missing")
    array = arrays[name]
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    if array.dtype.kind != kind or not fits:
        raise ValueError(f"{name} has the wrong type or shape: {array.dtype} {array.shape}")
    if kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} is not finite")
    return array.astype(np.float64, copy=False) if kind == "f" else array


def _unpack(arrays: Mapping[str, NDArray[Any]]) -> _Contents:
    n_rows = _field(arrays, "n_rows", "i", (LEVELS, SLOTS))
    weight = _field(arrays, "weight", "f", (LEVELS, SLOTS))
    means = _field(arrays, "mean", "f", (int(np.count_nonzero(weight)), None))
    count, width = means.shape
    triangles = _field(arrays, "scatter", "f", (count, width * (width + 1) // 2))
    keys = frozenset(_field(arrays, "keys", "u", (None,)).tolist())
    columns = tuple(_field(arrays, "columns", "U", (None,)).tolist())
    if count == 0 or width < 2 or len(columns) not in (0, width - 1):
        raise ValueError("it has no rows, or the wrong number of columns")
    i, j = np.triu_indices(width)
    if weight.min() < 0 or (n_rows < (weight > 0)).any() or triangles[:, i == j].min() < 0:
        raise ValueError("a count, weight or variance is impossible")
    empty = Moments.empty(width - 1)
    levels = [[replace(empty, n_rows=rows) for rows in level] for level in n_rows.tolist()]
    for (level, slot), mean, triangle in zip(np.argwhere(weight), means, triangles, strict=True):
        scatter = np.empty((width, width))
        scatter[i, j] = scatter[j, i] = triangle
        levels[level][slot] = Moments(
            int(n_rows[level, slot]), float(weight[level, slot]), mean, scatter
        )
    return tuple(map(tuple, levels)), keys, columns or None
