"""A fitted model with its encoding, stored as JSON.

An optional key is written only where it differs from its default. So an older release, which
refuses keys that it does not know, refuses just the models that it would get wrong.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate, compress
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
from regscale.study.survival import Baseline
from regscale.study.table.recipe import Recipe
from regscale.terms.ramps import ALONE, Ramps, Terms

FORMAT = 3
_SEASONS = {season for names in CYCLES.values() for season in names}

Finite: TypeAlias = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]


@dataclass(frozen=True, eq=False)
class TableModel:
    """A model that is linear in encoded columns, words and terms, in the units of each.

    If each class has its own output, the first axis of ``coefs`` and ``intercept`` is of classes.
    """

    target: str
    columns: tuple[Column, ...]
    coefs: Floats
    intercept: Floats | float
    training: dict[str, Any]  # how it was fitted; for the reader, and never needed to predict
    outcome: Outcome = field(default_factory=Outcome)
    terms: Terms = field(default_factory=Terms.none)
    term_coefs: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        coefs: Floats,
        intercept: Floats,
        training: dict[str, Any],
        outcome: Outcome,
    ) -> "TableModel":
        """Gather a fit to a recipe's columns, words and terms."""
        own, of_terms = np.split(coefs, [recipe.design_width - len(recipe.terms)], axis=-1)
        used, columns = np.unique(np.nonzero(of_terms)[-1]), (*recipe.columns, *recipe.texts)
        terms = recipe.terms[used], of_terms[..., used]
        return cls(recipe.target.name, columns, own, intercept, training, outcome, *terms)

    def by_column(self) -> Iterator[tuple[Column, Floats]]:
        """Yield each column with its coefficients."""
        ends = accumulate(column.width for column in self.columns)
        for column, end in zip(self.columns, ends, strict=True):
            yield column, self.coefs[..., end - column.width : end]

    @property
    def names(self) -> list[str]:
        """The names of the encoded columns, without the words."""
        return [name for c in self.columns if c.kind != "text" for name in c.outputs()]

    @property
    def scale(self) -> str:
        """What the linear predictor measures."""
        outcome = self.outcome
        if outcome.event:
            return "log hazard"
        if outcome.loss.has_classes:
            return "log odds" + (
                f" of {outcome.classes[-1]!r}" if len(outcome.classes) == 2 else ""
            )
        return f"log({self.target})" if outcome.is_exponential else self.target

    @property
    def straight_coefs(self) -> Floats:
        """The coefficients of `names`."""
        return self.coefs[..., : len(self.names)]

    @property
    def ratios(self) -> Floats:
        """The odds, rate or hazard ratio for one unit of each of `names`.

        It is NaN for a column in a curve or a pair, whose ratio is not one number.
        """
        bent = np.isin(np.arange(len(self.names)), self.terms.ramps.column)
        parts = np.array([p for c in self.columns if c.kind != "text" for p in c.parts()])
        with np.errstate(over="ignore"):
            return np.where(np.isin(parts, parts[bent]), np.nan, np.exp(self.straight_coefs))

    def without_unused_columns(self) -> "TableModel":
        """Leave out the columns that have no coefficient and are in no term."""
        used = np.count_nonzero(np.atleast_2d(self.coefs), axis=0)
        used[self.terms.ramps.column] = True
        widths = [column.width for column in self.columns]
        needed = np.bincount(np.repeat(np.arange(len(widths)), widths), used, len(widths)) > 0
        kept = np.repeat(needed, widths)
        ramps = replace(self.terms.ramps, column=(kept.cumsum() - 1)[self.terms.ramps.column])
        return replace(
            self,
            columns=tuple(compress(self.columns, needed)),
            coefs=self.coefs[..., kept],
            terms=replace(self.terms, ramps=ramps),
        )

    def term_entries(self) -> list[dict[str, Any]]:
        """Describe each term as the model file does."""
        ramps, names = self.terms.ramps, self.names
        listed = [
            {"column": names[j], "place": j, "low": low, "high": high, "centre": centre}
            for j, low, high, centre in zip(
                *(v.tolist() for v in vars(ramps).values()), strict=True
            )
        ]
        return [
            {"coef": coef, "ramps": [listed[k] for k in places if k != ALONE]}
            for coef, *places in zip(
                self.term_coefs.T.tolist(), self.terms.first, self.terms.second, strict=True
            )
        ]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"terms": Terms.none(), "term_coefs": np.empty(0)} | state)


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
    idf: tuple[Finite, ...] = ()
    shares: bool = False
    missing_codes: tuple[Finite, ...] = ()

    def column(self) -> Column:
        fields = {name: getattr(self, name) for name in _Encoding.__struct_fields__}
        return replace(Column(**fields), fence=self.fence and Fence(*self.fence))


class _Entry(_Encoding, kw_only=True):
    coefs: list[Finite | list[Finite]]


class _Ramp(msgspec.Struct, forbid_unknown_fields=True):
    column: str
    place: Annotated[int, msgspec.Meta(ge=0)]  # among the encoded columns
    low: Finite
    high: Finite
    centre: Finite


class _Term(msgspec.Struct, forbid_unknown_fields=True):
    coef: Finite | list[Finite]
    ramps: Annotated[list[_Ramp], msgspec.Meta(min_length=1, max_length=2)]


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    """From ``family`` on, the fields of an `Outcome`."""

    format: int
    target: str
    training: dict[str, Any]
    intercept: Finite | list[Finite]
    columns: Annotated[list[_Entry], msgspec.Meta(min_length=1)]
    terms: tuple[_Term, ...] = ()
    family: str = DEFAULT_FAMILY
    classes: tuple[str, ...] = ()
    exposure: _Encoding | None = None
    log_target: bool = False
    smearing: Finite = 1.0
    residuals: tuple[Finite, ...] = ()
    non_negative: bool = False
    ceiling: tuple[Finite, ...] = ()
    parameter: Finite | None = None
    trials: str | None = None
    event: str | None = None
    start: str | None = None
    strata: str | None = None
    baselines: tuple[Baseline, ...] = ()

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
        msgspec.convert(model.term_entries(), tuple[_Term, ...]),
        **outcome,
    )
    text = json.dumps(_without_defaults(document), indent=1, allow_nan=False)
    with atomic_write(path) as file:
        file.write(f"{text}\n".encode())


def _stored(column: Column) -> dict[str, Any]:
    spelled = replace(column, decimal=None) if column.decimal_assumed else column
    return {name: getattr(spelled, name) for name in _Encoding.__struct_fields__}


_fields_of = cache(msgspec.structs.fields)  # which evaluates every annotation


def _without_defaults(value: Any) -> Any:
    """Turn structs into dicts, without the fields that equal their defaults."""
    if isinstance(value, list | tuple):
        return [_without_defaults(each) for each in value]
    if not isinstance(value, msgspec.Struct):
        return value
    given = ((each, getattr(value, each.name)) for each in _fields_of(type(value)))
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
    model = TableModel(document.target, columns, coefs, intercept, document.training)
    return replace(model, outcome=document.outcome(), **_read_terms(document.terms))


def _read_terms(entries: tuple[_Term, ...]) -> dict[str, Any]:
    ramps = [ramp for entry in entries for ramp in entry.ramps]
    counts = np.array([len(entry.ramps) for entry in entries], dtype=np.intp)
    places = np.array([ramp.place for ramp in ramps], dtype=np.intp)
    bounds = np.reshape([(ramp.low, ramp.high, ramp.centre) for ramp in ramps], (-1, 3)).T
    first = counts.cumsum() - counts
    second = np.where(counts == 2, first + 1, ALONE)
    terms = Terms(Ramps(places, *bounds), first, second, np.ones(len(entries)))
    return {"terms": terms, "term_coefs": np.array([entry.coef for entry in entries]).T}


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
    """Bring an earlier format up to date. Format 2 only lacks optional keys.

    Format 1 has just the required keys, and ignores any others.
    """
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
    try:
        loss, exposure, n_classes = outcome.loss, outcome.exposure, len(set(outcome.classes))
    except (TypeError, ValueError):
        yield "parameter"
        return
    faults: dict[str, object] = {
        "classes": n_classes < len(outcome.classes)
        or (n_classes < 2 if outcome.outputs else n_classes != 2 * outcome.has_labels),
        "exposure": exposure and (exposure.kind != "number" or not isinstance(loss, LogLinkLoss)),
        "log_target": outcome.log_target and not loss.is_of_residuals,
        "smearing": outcome.smearing != 1 and not (outcome.log_target and outcome.smearing > 0),
        "ceiling": outcome.ceiling
        and not (outcome.is_exponential and len(outcome.ceiling) == 2 and _rises(outcome.ceiling)),
        "residuals": outcome.residuals
        and (loss.has_classes or not _rises((0, *outcome.residuals))),
        "trials": outcome.trials and (outcome.outputs or not loss.has_classes),
        "event": bool(outcome.event) != loss.spans_rows,
        "baselines": bool(outcome.baselines) != loss.spans_rows
        or not all(
            len(t) == len(h) > 0 and _rises(t) and _rises(h) for _, t, h in outcome.baselines
        ),
        "intercept": np.shape(document.intercept) != outcome.outputs,
    }
    yield from (key for key, found in faults.items() if found)
    names, has_text = {exposure.name} if exposure else set(), False
    for place, entry in enumerate(document.columns):
        is_category, shape = entry.kind == "category", (*outcome.outputs, entry.column().width)
        faults = {
            "name": entry.name in names,
            "levels": len(set(entry.levels)) < len(entry.levels),
            "kind": entry.kind != "text" and has_text,  # text comes last
            "idf": len(entry.idf) != len(entry.levels) * (entry.kind == "text"),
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
        has_text |= entry.kind == "text"
    outputs = [name for e in document.columns if e.kind != "text" for name in e.column().outputs()]
    for place, term in enumerate(document.terms):
        is_named = all(outputs[r.place : r.place + 1] == [r.column] for r in term.ramps)
        if not is_named or any(ramp.low > ramp.high for ramp in term.ramps):
            yield f"terms[{place}].ramps"
        if np.shape(term.coef) != outcome.outputs:
            yield f"terms[{place}].coef"


def _rises(values: tuple[float, ...]) -> bool:
    return list(values) == sorted(values)
