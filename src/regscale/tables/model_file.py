"""A fitted model with its encoding, stored as JSON."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from regscale.data.types import Floats
from regscale.runtime.atomic import atomic_write
from regscale.tables.columns import Column, Kind

FORMAT = 1


@dataclass(frozen=True, eq=False)
class TableModel:
    """A linear model on encoded columns. ``coefs`` are in the units of those columns."""

    target: str
    columns: tuple[Column, ...]
    coefs: Floats
    intercept: float
    training: dict[str, Any]  # how it was fitted; for the reader, and never needed to predict


def save_model(model: TableModel, path: str) -> None:
    """Write the model, replacing any earlier file only once the new one is complete."""
    coefs = iter(model.coefs.tolist())
    document = {
        "format": FORMAT,
        "target": model.target,
        "training": model.training,
        "intercept": model.intercept,
        "columns": [
            {key: getattr(column, key) for key in _COLUMN}
            | {"coefs": [next(coefs) for _ in column.outputs()]}
            for column in model.columns
        ],
    }
    text = json.dumps(document, indent=1, allow_nan=False)
    with atomic_write(path) as file:
        file.write(f"{text}\n".encode())


def load_model(path: str) -> TableModel:
    """Read a model, refusing a file that is damaged or of a newer format."""
    with Path(path).open("rb") as file:
        start = file.read(64)
        try:
            # A table given by mistake is not read to its end.
            document: Any = json.loads(start + file.read()) if b"{" in start else {}
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path} is damaged: it is not valid JSON ({error})") from None
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError(f"{path} is not a model file; write one with regscale fit --out")
    if version > FORMAT:
        raise ValueError(
            f"{path} has format {version}, and this regscale reads up to format {FORMAT}; "
            "use a newer release"
        )
    if "intercept" not in document and "alpha" in document:
        raise ValueError(f"{path} is a report, not a model file; write one with regscale fit --out")
    if fault := next(_faults(document), None):
        raise ValueError(f"{path} is damaged: {fault} is missing or invalid")
    entries = document["columns"]
    coefs = np.array([coef for entry in entries for coef in entry["coefs"]], dtype=np.float64)
    columns = tuple(map(_column, entries))
    return TableModel(
        document["target"], columns, coefs, float(document["intercept"]), document["training"]
    )


def _is_number(value: object) -> bool:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return abs(value) <= sys.float_info.max


def _is_texts(value: object) -> bool:
    return (
        isinstance(value, list)
        and all(isinstance(text, str) for text in value)
        and len(set(value)) == len(value)
    )


_DOCUMENT = {
    "target": lambda value: isinstance(value, str),
    "training": lambda value: isinstance(value, dict),
    "intercept": _is_number,
    "columns": lambda value: isinstance(value, list) and len(value) > 0,
}
_COLUMN = {
    "name": lambda value: isinstance(value, str),
    "kind": lambda value: value in get_args(Kind),
    "indicator": lambda value: isinstance(value, bool),
    "fill": _is_number,
    "levels": _is_texts,
    "baseline": lambda value: isinstance(value, str | None),
    "pooled": lambda value: isinstance(value, bool),
    "unit": lambda value: isinstance(value, str),
    "dayfirst": lambda value: isinstance(value, bool | None),
}
_COEFS = {"coefs": lambda value: isinstance(value, list) and all(map(_is_number, value))}


def _column(entry: dict[str, Any]) -> Column:
    values = {key: entry[key] for key in _COLUMN}
    return Column(**{**values, "levels": tuple(entry["levels"])})


def _faults(document: dict[str, Any]) -> Iterator[str]:
    """Name what is wrong. Only the first is meaningful, since later checks rely on earlier ones."""
    yield from _invalid(document, _DOCUMENT, "")
    names = set()
    for place, entry in enumerate(document["columns"]):
        prefix = f"columns[{place}]."
        yield from _invalid(entry if isinstance(entry, dict) else {}, _COLUMN | _COEFS, prefix)
        if entry["name"] in names:
            yield f"{prefix}name"
        names.add(entry["name"])
        if entry["kind"] != "category" and entry["pooled"]:
            yield f"{prefix}pooled"
        if len(entry["coefs"]) != len(_column(entry).outputs()):
            yield f"{prefix}coefs"


def _invalid(entry: dict[str, Any], checks: dict[str, Any], prefix: str) -> Iterator[str]:
    return (prefix + key for key in checks if key not in entry or not checks[key](entry[key]))
