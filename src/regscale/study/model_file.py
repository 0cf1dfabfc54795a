"""A fitted model with its encoding, stored as JSON.

An optional key is written only where it differs from its default. So an older release, which
refuses keys that it does not know, refuses just the models that it would get wrong.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
import numpy as np

from regscale.data.types import Floats
from regscale.encoding.columns import POSIX_CENTURY, Column, Kind
from regscale.encoding.fence import Fence
from regscale.encoding.seasons import CYCLES
from regscale.losses.base import LogLinkLoss
from regscale.models.table import DEFAULT_FAMILY, FAMILIES
from regscale.runtime.atomic import atomic_write
from regscale.study.outcome import Outcome

FORMAT = 2
_SEASONS = {season for names in CYCLES.values() for season in names}

Finite: TypeAlias = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]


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

    @property
    def names(self) -> list[str]:
        """The names of the encoded columns."""
        return [name for column in self.columns for name in column.outputs()]

    def effects(self) -> list[dict[str, Any]]:
        """Describe each coefficient, from the largest effect of one standard deviation."""
        deviations, selected = (
            np.array(self.training.get(key) or [np.nan] * len(self.names), dtype=float)
            for key in ("deviations", "selected")
        )
        labels = [f"{label}: " for label in self.outcome.classes] if self.outcome.outputs else [""]
        found = [
            {"term": label + name, "coef": coef, "size": coef * deviation, "selected": share}
            for label, coefs in zip(labels, np.atleast_2d(self.coefs), strict=True)
            for name, coef, deviation, share in zip(
                self.names, coefs, deviations, selected, strict=True
            )
        ]
        return sorted(found, key=lambda each: -abs(np.nan_to_num(each["size"])))

    def without_unused_columns(self) -> "TableModel":
        """Leave out the columns whose coefficients are all zero."""
        used = [(column, coefs) for column, coefs in self.by_column() if coefs.any()]
        coefs = np.concatenate([self.coefs[..., :0], *(coefs for _, coefs in used)], axis=-1)
        return replace(self, columns=tuple(column for column, _ in used), coefs=coefs)


class _Encoding(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """The stored fields of a `Column`."""

    name: str
    kind: Kind
    indicator: bool
    fill: Finite
    levels: tuple[str, ...]
    baseline: str | None
    pooled: bool
    unit: str
    dayfirst: bool | None
    decimal: Literal[".", ","] | None = None
    century: Annotated[int, msgspec.Meta(gt=0, le=9900)] = POSIX_CENTURY
    multipliers: bool = False
    calendar: tuple[str, ...] = ()
    fence: tuple[Finite, Finite, Finite, Finite] | None = None
    runs_on: bool = False

    def column(self) -> Column:
        fields = {name: getattr(self, name) for name in _Encoding.__struct_fields__}
        return replace(Column(**fields), fence=self.fence and Fence(*self.fence))


class _Entry(_Encoding, kw_only=True):
    coefs: list[Finite | list[Finite]]


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    """From ``family`` on, the fields of an `Outcome`."""

    format: int
    target: str
    training: dict[str, Any]
    intercept: Finite | list[Finite]
    columns: Annotated[list[_Entry], msgspec.Meta(min_length=1)]
    family: str = DEFAULT_FAMILY
    classes: tuple[str, ...] = ()
    exposure: _Encoding | None = None
    log_target: bool = False
    smearing: Finite = 1.0
    residuals: tuple[Finite, ...] = ()
    non_negative: bool = False
    ceiling: tuple[Finite, ...] = ()

    def outcome(self) -> Outcome:
        fields = {name: getattr(self, name) for name in vars(Outcome())}
        return replace(
            Outcome(**fields), exposure=self.exposure.column() if self.exposure else None
        )


def save_model(model: TableModel, path: str) -> None:
    """Write the model, replacing any earlier file only once the new one is complete."""
    outcome: dict[str, Any] = dict(vars(model.outcome))
    if model.outcome.exposure:
        outcome["exposure"] = _Encoding(**_stored(model.outcome.exposure))
    document = _Document(
        FORMAT,
        model.target,
        model.training,
        np.asarray(model.intercept).tolist(),
        [_Entry(**_stored(column), coefs=coefs.tolist()) for column, coefs in model.by_column()],
        **outcome,
    )
    text = json.dumps(_without_defaults(document), indent=1, allow_nan=False)
    with atomic_write(path) as file:
        file.write(f"{text}\n".encode())


def _stored(column: Column) -> dict[str, Any]:
    spelled = replace(column, decimal=None) if column.decimal_assumed else column
    return {name: getattr(spelled, name) for name in _Encoding.__struct_fields__}


def _without_defaults(value: Any) -> Any:
    """Turn structs into dicts, without the fields that equal their defaults."""
    if isinstance(value, list):
        return [_without_defaults(each) for each in value]
    if not isinstance(value, msgspec.Struct):
        return value
    given = ((each, getattr(value, each.name)) for each in msgspec.structs.fields(value))
    return {each.name: _without_defaults(own) for each, own in given if own != each.default}


def read_model(path: str) -> TableModel:
    """Read a model, refusing a file that is damaged or holds what this release does not know."""
    try:
        document = msgspec.convert(_migrated(_read_document(path)), _Document)
    except msgspec.ValidationError as error:
        raise ValueError(f"{path} is damaged, or needs a newer release: {error}") from None
    if document.family not in FAMILIES:
        family = f"the family {document.family!r}"
        raise ValueError(f"{path} has {family}, which is not known; use a newer release")
    if key := next(_contradictions(document), None):
        raise ValueError(f"{path} is damaged: {key} is missing or invalid")
    columns, intercept = tuple(e.column() for e in document.columns), np.array(document.intercept)
    coefs = np.concatenate([np.array(entry.coefs) for entry in document.columns], axis=-1)
    training = document.training
    return TableModel(document.target, columns, coefs, intercept, training, document.outcome())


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


def _migrated(document: dict[str, Any]) -> dict[str, Any]:
    """Bring format 1 up to date. It has just the required keys, and ignores any others."""
    if document["format"] > 1:
        return document

    def required(entry: Any, kind: type[msgspec.Struct]) -> Any:
        names = {each.name for each in msgspec.structs.fields(kind) if each.required}
        return {key: entry[key] for key in entry if key in names} if type(entry) is dict else entry

    document = dict(required(document, _Document))
    if isinstance(document.get("columns"), list):
        document["columns"] = [required(entry, _Entry) for entry in document["columns"]]
    return document


def _contradictions(document: _Document) -> Iterator[str]:
    """Name the keys whose values have the right type, and yet cannot be."""
    outcome = document.outcome()
    loss, exposure, n_classes = outcome.loss, outcome.exposure, len(set(outcome.classes))
    faults: dict[str, object] = {
        "classes": n_classes < len(outcome.classes)
        or (n_classes < 2 if outcome.outputs else n_classes != 2 * loss.has_classes),
        "exposure": exposure and (exposure.kind != "number" or not isinstance(loss, LogLinkLoss)),
        "log_target": outcome.log_target and not loss.is_of_residuals,
        "smearing": outcome.smearing != 1 and not (outcome.log_target and outcome.smearing > 0),
        "ceiling": outcome.ceiling
        and not (outcome.is_exponential and len(outcome.ceiling) == 2 and _rises(outcome.ceiling)),
        "residuals": outcome.residuals
        and (loss.has_classes or not _rises((0, *outcome.residuals))),
        "intercept": np.shape(document.intercept) != outcome.outputs,
    }
    yield from (key for key, found in faults.items() if found)
    names = {exposure.name} if exposure else set()
    for place, entry in enumerate(document.columns):
        is_category, shape = entry.kind == "category", (*outcome.outputs, entry.column().width)
        faults = {
            "name": entry.name in names,
            "levels": len(set(entry.levels)) < len(entry.levels),
            "pooled": entry.pooled and not is_category,
            "fence": entry.fence and (is_category or not _rises(entry.fence)),
            "runs_on": entry.runs_on and not entry.fence,
            "calendar": entry.calendar
            and not (entry.kind in ("date", "time") and _SEASONS.issuperset(entry.calendar)),
            "coefs": np.array(entry.coefs, dtype=object).shape != shape
            or len(set(map(np.shape, entry.coefs))) > 1,
        }
        yield from (f"columns[{place}].{key}" for key, found in faults.items() if found)
        names.add(entry.name)


def _rises(values: tuple[float, ...]) -> bool:
    return list(values) == sorted(values)
