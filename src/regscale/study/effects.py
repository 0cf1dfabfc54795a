"""What a fitted model does with each column and each pair: how much, and in what shape."""

from dataclasses import dataclass
from itertools import compress
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np

from regscale.data.dataset import Dataset
from regscale.data.types import Floats, Indices, Mask
from regscale.study.model_file import TableModel
from regscale.study.table.recipe import Recipe
from regscale.terms.ramps import Terms, dense_columns

PAIR = " \N{MULTIPLICATION SIGN} "
_POINTS = 60

Usage: TypeAlias = tuple[Terms, Mask]  # a fit's terms, and which of its columns and terms it uses


def measure_effects(
    recipe: Recipe, coefs: Floats, rows: Dataset, refits: list[Usage]
) -> dict[str, Any]:
    """Describe a fit to some rows, which have their words and terms, for the model file.

    An effect's size is the standard deviation of its part of the linear predictor.
    """
    numbers = {c.name: c.outputs()[0] for c in recipe.columns if c.kind != "category"}
    starts = np.cumsum([0, *(column.width for column in recipe.columns)])
    places = [s for s, c in zip(starts, recipe.columns, strict=False) if c.name in numbers]
    values = dense_columns(rows.X, np.array(places, dtype=np.intp))
    ranges = {name: [own.min(), own.max()] for name, own in zip(numbers, values, strict=True)}
    if recipe.design_width == recipe.width:
        return {"ranges": ranges}
    parts = [part for column in (*recipe.columns, *recipe.texts) for part in column.parts()]
    members: dict[tuple[str, ...], list[int]] = {}
    for place, names in enumerate(_owners(parts, recipe.terms)):
        members.setdefault(names, []).append(place)
    chosen = [set(compress(_owners(parts, terms), used)) for terms, used in refits]
    texts, shares, effects = {column.name for column in recipe.texts}, rows.shares(), []
    for names, own in members.items():
        if not (part := np.atleast_2d(coefs)[:, own]).any():
            continue
        fit = rows.X[:, own] @ part.T
        is_curved = part[:, np.array(own) >= len(parts)].any()
        kind = "curve" if is_curved else "line" if names[0] in numbers else "levels"
        effects.append(
            {
                "columns": list(names),
                "kind": "pair" if len(names) > 1 else "words" if names[0] in texts else kind,
                "size": float(np.sqrt((shares @ (fit - shares @ fit) ** 2).sum())),
                "selected": fmean(names in each for each in chosen) if chosen else None,
            }
        )
    return {"ranges": ranges, "effects": sorted(effects, key=lambda each: -each["size"])}


def _owners(parts: list[str], terms: Terms) -> list[tuple[str, ...]]:
    """Name the column, or the pair, that each encoded column and then each term belongs to."""
    places = [[j] for j in range(len(parts))] + terms.columns.tolist()
    return [tuple(dict.fromkeys(parts[j] for j in sorted(columns))) for columns in places]


def list_effects(model: TableModel) -> list[dict[str, Any]]:
    """Describe each column and pair, or for a straight line each coefficient, from the largest."""
    ratios = dict(zip(model.names, model.ratios, strict=False)) if model.outcome.loss.ratio else {}
    if "effects" in model.training:
        return [
            {
                "term": PAIR.join(each["columns"]),
                "kind": each["kind"],
                "coef": np.nan,
                "size": each["size"],
                "selected": np.nan if each["selected"] is None else each["selected"],
                "ratio": ratios.get(PAIR.join(each["columns"]), np.nan),
            }
            for each in model.training["effects"]
        ]
    deviations, selected = (
        np.array(model.training.get(key) or [np.nan] * len(model.names), dtype=float)
        for key in ("deviations", "selected")
    )
    labels = [f"{label}: " for label in model.outcome.classes] if model.outcome.outputs else [""]
    found = [
        {"term": label + name, "kind": "line", "coef": coef, "size": coef * sd, "selected": share}
        | {"ratio": ratios.get(name, np.nan)}
        for label, coefs in zip(labels, np.atleast_2d(model.coefs), strict=True)
        for name, coef, sd, share in zip(model.names, coefs, deviations, selected, strict=False)
    ]
    return sorted(found, key=lambda each: -abs(np.nan_to_num(each["size"])))


@dataclass(frozen=True, eq=False)
class Axis:
    """Some values of one column: numbers, or else ``labels``."""

    name: str
    places: Indices  # of its encoded columns
    points: Floats  # a row for each value, and a column for each of those
    labels: list[str] | None
    is_date: bool = False


def shapes(model: TableModel, most: int) -> list[tuple[list[Axis], Floats]]:
    """Return the largest effects, each with its part of the linear predictor on a grid.

    The grid has an axis of outputs, and then one for each column.
    """
    parts = np.array([part for column in model.columns for part in column.parts()], dtype=object)
    if "effects" in model.training:
        ranked = [each["columns"] for each in model.training["effects"]]
    else:
        sizes = np.abs(np.atleast_2d(model.coefs)).max(axis=0) * model.training.get("deviations", 1)
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        ranked = [[name] for name in dict.fromkeys(parts[order])]
    found = []
    for names in ranked[:most]:
        axes = [_axis(model, name, np.flatnonzero(parts == name), len(names)) for name in names]
        counts = [len(axis.points) for axis in axes]
        X = np.zeros((np.prod(counts), len(parts)))
        for axis, rows in zip(axes, np.indices(counts).reshape(len(axes), -1), strict=True):
            X[:, axis.places] = axis.points[rows]
        fit = np.atleast_2d(model.coefs) @ X.T * (len(names) == 1)
        own = np.array([set(parts[pair]) == set(names) for pair in model.terms.columns], dtype=bool)
        if own.any():
            fit += np.atleast_2d(model.term_coefs)[:, own] @ model.terms[own].values(X)
        found.append((axes, fit.reshape(-1, *counts)))
    return found


def _axis(model: TableModel, name: str, places: Indices, n_axes: int) -> Axis:
    column = next(column for column in model.columns if name in column.parts())
    if name == column.name and column.kind not in ("category", "text"):
        span = column.fence[1:3] if column.fence else (column.fill - 1, column.fill + 1)
        low, high = model.training.get("ranges", {}).get(name, span)
        points = np.linspace(low, high, _POINTS // n_axes)[:, None]
        return Axis(name, places, points, None, column.kind == "date")
    # Of many levels or words, those with the largest coefficients are shown.
    sizes = np.abs(np.atleast_2d(model.coefs)[:, places]).max(axis=0)
    places = places[np.sort(np.argsort(-sizes, kind="stable")[: _POINTS // 4])]
    names = [name for column in model.columns for name in column.outputs()]
    labels = [
        names[j].removeprefix(name).removeprefix(" has").lstrip("= ") or "yes" for j in places
    ]
    if len(places) == 1:
        return Axis(name, places, np.array([[0.0], [1.0]]), [column.baseline or "no", *labels])
    return Axis(name, places, np.eye(len(places)), labels)
