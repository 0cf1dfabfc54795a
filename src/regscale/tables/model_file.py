"""A fitted model with its encoding, stored as JSON.

To add a key, add it to one of the tables of checks, and name it in `_OPTIONAL` if files without it
have a meaning. An optional key is written only where it differs from its default. So an older
release, which refuses keys that it does not know, refuses just the models that it would get wrong.
"""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeAlias, get_args

import numpy as np

from regscale.data.types import Floats
from regscale.losses.base import LogLinkLoss
from regscale.models.table import FAMILIES
from regscale.runtime.atomic import atomic_write
from regscale.tables.encoding.columns import Column, Kind
from regscale.tables.encoding.fence import Fence
from regscale.tables.encoding.seasons import CYCLES
from regscale.tables.outcome import Outcome

FORMAT = 2

Checks: TypeAlias = Mapping[str, Callable[[Any], bool]]


@dataclass(frozen=True, eq=False)
class TableModel:
    """A linear model on encoded columns. ``coefs`` are in the units of those columns.

    If each class has its own output, the first axis of ``coefs`` and ``intercept`` is of classes.
    """

    target: str
    columns: tuple[Column, ...]
    coefs: Floats
    intercept: Floats | float
    training: dict[str, Any]  # how it was fitted; for the reader, and never needed to predict
    outcome: Outcome = field(default_factory=Outcome)

    def by_column(self) -> Iterator[tuple[Column, Floats]]:
        """Yield each column with its coefficients."""
        ends = accumulate(column.width for column in self.columns)
        for column, end in zip(self.columns, ends, strict=True):
            yield column, self.coefs[..., end - column.width : end]

    def without_unused_columns(self) -> "TableModel":
        """Leave out the columns whose coefficients are all zero."""
        used = [(column, coefs) for column, coefs in self.by_column() if coefs.any()]
        coefs = np.concatenate([self.coefs[..., :0], *(coefs for _, coefs in used)], axis=-1)
        return replace(self, columns=tuple(column for column, _ in used), coefs=coefs)


def _is_number(value: object) -> bool:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    return abs(value) <= sys.float_info.max


def _is_numbers(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_number, value))


def _has_shape(value: object, shape: tuple[int, ...]) -> bool:
    if not shape:
        return _is_number(value)
    is_long_enough = isinstance(value, list) and len(value) == shape[0]
    return is_long_enough and all(_has_shape(each, shape[1:]) for each in value)  # type: ignore[attr-defined]


def _is_texts(value: object) -> bool:
    return (
        isinstance(value, list)
        and all(isinstance(text, str) for text in value)
        and len(set(value)) == len(value)
    )


_SEASONS = {season for names in CYCLES.values() for season in names}
_OUTCOME: Checks = {
    "family": lambda value: isinstance(value, str),
    "classes": _is_texts,
    "exposure": lambda value: isinstance(value, dict),
    "log_target": lambda value: isinstance(value, bool),
    "smearing": lambda value: _is_number(value) and value > 0,
    "residuals": lambda value: _is_numbers(value) and [0, *value] == sorted([0, *value]),
    "non_negative": lambda value: isinstance(value, bool),
    "ceiling": lambda value: _has_shape(value, (2,)) and value == sorted(value),
}
_DOCUMENT: Checks = {
    **_OUTCOME,
    "format": lambda value: value == FORMAT,
    "target": lambda value: isinstance(value, str),
    "training": lambda value: isinstance(value, dict),  # which may hold any keys
    "intercept": lambda value: _is_number(value) or _is_numbers(value),
    "columns": lambda value: isinstance(value, list) and len(value) > 0,
}
_COLUMN_1: Checks = {
    "name": lambda value: isinstance(value, str),
    "kind": lambda value: value in get_args(Kind),
    "indicator": lambda value: isinstance(value, bool),
    "fill": _is_number,
    "levels": _is_texts,
    "baseline": lambda value: isinstance(value, str | None),
    "pooled": lambda value: isinstance(value, bool),
    "unit": lambda value: isinstance(value, str),
    "dayfirst": lambda value: isinstance(value, bool | None),
    "coefs": lambda value: isinstance(value, list),  # their shape depends on the family
}
_ADDED_IN_2: Checks = {
    "decimal": lambda value: value in (".", ",", None),
    "century": lambda value: type(value) is int and 0 < value <= 9900,
    "multipliers": lambda value: isinstance(value, bool),
    "calendar": lambda value: _is_texts(value) and _SEASONS.issuperset(value),
    "fence": lambda value: _has_shape(value, (4,)) and value == sorted(value),
    "runs_on": lambda value: isinstance(value, bool),
    "legacy": lambda value: isinstance(value, bool),
}
_COLUMN: Checks = {**_COLUMN_1, **_ADDED_IN_2}
_EXPOSURE: Checks = {key: holds for key, holds in _COLUMN.items() if key != "coefs"}
_OPTIONAL = {*_ADDED_IN_2, *_OUTCOME}


def save_model(model: TableModel, path: str) -> None:
    """Write the model, replacing any earlier file only once the new one is complete."""
    outcome = _unlike_defaults(model.outcome, _OUTCOME)
    if model.outcome.exposure:
        outcome["exposure"] = _entry(model.outcome.exposure)
    document = {
        "format": FORMAT,
        "target": model.target,
        "training": model.training,
        "intercept": np.asarray(model.intercept).tolist(),
        "columns": [_entry(c) | {"coefs": coefs.tolist()} for c, coefs in model.by_column()],
        **outcome,
    }
    text = json.dumps(document, indent=1, allow_nan=False)
    with atomic_write(path) as file:
        file.write(f"{text}\n".encode())


def read_model(path: str) -> TableModel:
    """Read a model, refusing a file that is damaged or holds what this release does not know."""
    document = _read_document(path)
    if document["format"] == 1:
        document = _from_format_1(document)
    if fault := next(_faults(document), None):
        raise ValueError(f"{path} {fault}")
    entries = document["columns"]
    coefs = np.concatenate([np.array(e["coefs"], dtype=np.float64) for e in entries], axis=-1)
    intercept = np.array(document["intercept"], dtype=np.float64)
    columns, outcome = tuple(map(_column, entries)), _outcome(document)
    return TableModel(document["target"], columns, coefs, intercept, document["training"], outcome)


def _read_document(path: str) -> dict[str, Any]:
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
    return dict(document)


def _from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Migrate. Format 1 ignores other keys, even those to which format 2 gives a meaning."""
    keys = ("target", "training", "intercept", "columns")
    migrated = {key: document[key] for key in keys if key in document}
    migrated["format"] = FORMAT
    if isinstance(migrated.get("columns"), list):
        migrated["columns"] = [
            {key: entry[key] for key in _COLUMN_1 if key in entry} | {"legacy": True}
            if isinstance(entry, dict)
            else entry
            for entry in migrated["columns"]
        ]
    return migrated


def _entry(column: Column) -> dict[str, Any]:
    spelled = replace(column, decimal=None) if column.decimal_assumed else column
    return _unlike_defaults(spelled, _EXPOSURE)


def _unlike_defaults(record: Column | Outcome, keys: Iterable[str]) -> dict[str, Any]:
    values = {key: getattr(record, key) for key in keys}
    usual = {key for key in _OPTIONAL & values.keys() if values[key] == getattr(type(record), key)}
    return {key: values[key] for key in values if key not in usual}


def _fields(entry: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {
        k: tuple(entry[k]) if isinstance(entry[k], list) else entry[k] for k in keys if k in entry
    }


def _column(entry: dict[str, Any]) -> Column:
    column = Column(**_fields(entry, _EXPOSURE))
    return replace(column, fence=column.fence and Fence(*column.fence))


def _outcome(document: dict[str, Any]) -> Outcome:
    exposure = _column(document["exposure"]) if "exposure" in document else None
    return replace(Outcome(**_fields(document, _OUTCOME)), exposure=exposure)


def _faults(document: dict[str, Any]) -> Iterator[str]:
    """Say what is wrong. Only the first is meaningful, since later checks rely on earlier ones."""
    yield from _key_faults(document, _DOCUMENT, "")
    if "exposure" in document:
        yield from _key_faults(document["exposure"], _EXPOSURE, "exposure.")
    outcome = _outcome(document)
    if outcome.family not in FAMILIES:
        yield f"has the family {outcome.family!r}, which is not known; use a newer release"
    yield from _outcome_faults(outcome, document["intercept"])
    names = {outcome.exposure.name} if outcome.exposure else set()
    for place, entry in enumerate(document["columns"]):
        prefix = f"columns[{place}]."
        yield from _key_faults(entry if isinstance(entry, dict) else {}, _COLUMN, prefix)
        column = _column(entry)
        conflicts = {
            "name": column.name in names,
            "pooled": column.pooled and column.kind != "category",
            "fence": column.fence and column.kind == "category",
            "runs_on": column.runs_on and not column.fence,
            "calendar": column.calendar and column.kind not in ("date", "time"),
            "coefs": not _has_shape(entry["coefs"], (*outcome.outputs, column.width)),
        }
        yield from (_damaged(prefix + key) for key, found in conflicts.items() if found)
        names.add(column.name)


def _outcome_faults(outcome: Outcome, intercept: object) -> Iterator[str]:
    loss, exposure, n_classes = outcome.loss, outcome.exposure, len(outcome.classes)
    conflicts = {
        "classes": n_classes < 2 if outcome.outputs else n_classes != 2 * loss.has_classes,
        "exposure": exposure and (exposure.kind != "number" or not isinstance(loss, LogLinkLoss)),
        "log_target": outcome.log_target and not loss.is_of_residuals,
        "smearing": outcome.smearing != 1 and not outcome.log_target,
        "ceiling": outcome.ceiling and not outcome.is_exponential,
        "residuals": outcome.residuals and loss.has_classes,
        "intercept": not _has_shape(intercept, outcome.outputs),
    }
    return (_damaged(key) for key, found in conflicts.items() if found)


def _key_faults(entry: dict[str, Any], checks: Checks, prefix: str) -> Iterator[str]:
    for key in entry:
        if key not in checks:
            yield f"has the key {prefix + key!r}, which is not known; use a newer release"
    for key, holds in checks.items():
        if not (holds(entry[key]) if key in entry else key in _OPTIONAL):
            yield _damaged(prefix + key)


def _damaged(key: str) -> str:
    return f"is damaged: {key} is missing or invalid"
