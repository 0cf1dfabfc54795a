"""Learning what kind of outcome a table's target is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regscale.data.types import Floats
from regscale.encoding.columns import Column
from regscale.encoding.doubts import UNREADABLE, Doubt, Tally
from regscale.encoding.inference import check_spellings, first_row
from regscale.encoding.levels import merge_cases
from regscale.encoding.recognition import FEW
from regscale.encoding.values import read_values
from regscale.losses.base import LogLinkLoss
from regscale.models.table import DEFAULT_FAMILY, TWO_CLASSES
from regscale.readers.amounts import parse_amount
from regscale.readers.cells import Cells
from regscale.readers.names import listing
from regscale.runtime.spelling import option
from regscale.study.outcome import COMPANIONS, Outcome, is_label, sorted_classes
from regscale.study.table.required import Required
from regscale.study.table.roles import Roles

MOST_CLASSES = 100
_FEWEST_IN_A_CLASS = 5  # one for each fold
_MANY_CLASSES, _RATES = "multinomial", "poisson"


def find_required(
    roles: Roles, columns: Mapping[str, Column], cells: Mapping[str, Cells]
) -> Required:
    """Give each role its column, and refuse one of the wrong kind. The classes are left open."""
    target = columns[roles.target]
    exposure, weight, time, group = (
        None if name is None else columns[name]
        for name in (roles.exposure, roles.weight, roles.time, roles.group)
    )
    for role, name in roles.single.items():
        if role in ("exposure", "weight", "trials", "start"):
            _require_kind(columns[name], cells, ["number"], f"{option(role)} needs numbers")
    _require_kind(
        time, cells, ["number", "date", "time"], f"{option('time')} needs dates or numbers"
    )
    is_text = target.kind == "category" and not roles.log_target
    family = roles.family or (_RATES if exposure else _MANY_CLASSES if is_text else DEFAULT_FAMILY)
    companions: dict[str, Any] = {r: name for r, name in roles.single.items() if r in COMPANIONS}
    outcome = Outcome(
        family, (), exposure, roles.log_target, parameter=roles.parameter, **companions
    )
    loss, logged = outcome.loss, option("log_target", True)
    if exposure and (roles.log_target or not isinstance(loss, LogLinkLoss)):
        raise ValueError(
            f"{option('exposure')} needs {option('family', _RATES)} or another family with a log "
            f"link, and no {logged}"
        )
    if roles.log_target and not loss.is_of_residuals:
        raise ValueError(f"{logged} is for least squares, so leave out {option('family', family)}")
    if outcome.has_labels:
        target = Column(target.name, "category")
    else:
        _require_kind(target, cells, ["number", "time"], "the target must hold numbers")
    beside = {role: columns[name] for role, name in companions.items()}
    return Required(target, outcome, weight, time, group, beside)


def learn_classes(required: Required, roles: Roles, cells: Cells | None, tally: Tally) -> Required:
    """Find the classes among the target's cells, which are None if too many differ to count."""
    name, texts = required.target.name, [] if cells is None else cells.distinct.texts
    rows = [] if cells is None else cells.count(cells.distinct).tolist()
    counts = {text: n for text, n in zip(texts, rows, strict=True) if is_label(text)}
    counts = counts if name in roles.keep else merge_cases(counts)
    classes = sorted_classes(counts)
    is_numeric = not roles.family and sum(map(bool, map(parse_amount, classes[:1000]))) > FEW
    if cells is None or is_numeric or len(classes) > min(MOST_CLASSES, sum(rows) / 2):
        example = "" if cells is None or roles.family else f" ({_first_text(cells)})"
        if is_numeric:
            raise ValueError(f"the target {name!r} mixes numbers with text or other units{example}")
        raise ValueError(
            f"the target {name!r} has too many different values to be classes{example}; the limit "
            f"is {MOST_CLASSES}, or half the rows"
        )
    if len(classes) == 1:
        raise ValueError(f"the target {name!r} is constant: {classes[0]!r} in every row")
    family = roles.family or (TWO_CLASSES if len(classes) == 2 else _MANY_CLASSES)
    outcome = replace(required.outcome, family=family, classes=classes)
    if len(classes) > 2 and not outcome.outputs:
        rarest = min(classes, key=counts.__getitem__)
        raise ValueError(
            f"{option('family', family)} takes two classes, and {name!r} has {len(classes)} "
            f"({listing(classes)}), the rarest at {cells.locate(first_row(cells, rarest))}; "
            f"correct it, or use {option('family', _MANY_CLASSES)}"
        )
    check_spellings(cells, counts, tally)
    for label in classes:
        if counts[label] < _FEWEST_IN_A_CLASS:
            complaint = f"is a class with only {counts[label]} of the rows"
            doubt = Doubt("rare", complaint, "too few to learn or test it", "is it mistyped?")
            tally.note(doubt, cells, first_row(cells, label))
    return replace(required, outcome=outcome)


def as_two_classes(required: Required, cells: Cells | None) -> Required | None:
    """Make classes of a numeric target, if its cells hold just two numbers."""
    if cells is None:
        return None
    values = read_values(required.target, cells, Tally())
    numbers, first = np.unique(values, return_index=True)
    if np.count_nonzero(~np.isnan(numbers)) != 2:
        return None
    classes = tuple(cells.distinct.texts[code] for code in cells.distinct.codes[first[:2]])
    target = Column(required.target.name, "category")
    return replace(required, target=target, outcome=Outcome(TWO_CLASSES, classes))


def hints(roles: Roles, outcome: Outcome, y: Floats) -> list[str]:
    """Suggest a better family for a target that least squares was given only by default."""
    if roles.family or outcome != Outcome() or len(np.unique(y)) <= 2:
        return []
    name = repr(roles.target)
    if 0 <= y.min() <= 1 and (y % 1 == 0).all() and _skewness(y) > 0.5:
        return [
            f"{name} looks like a count. {option('family', _RATES)} may predict it better, and "
            f"{option('exposure', 'COLUMN')} allows for unequal periods."
        ]
    if y.min() > 0 and _skewness(y) > max(1, abs(_skewness(np.log(y)))):
        logged = option("log_target", True)
        return [f"{name} is positive and skewed, so {logged} may predict it better."]
    return []


def _skewness(values: Floats) -> float:
    centred = values - values.mean()
    centred /= np.abs(centred).max() or 1
    return float(np.mean(centred**3) / (np.mean(centred**2) ** 1.5 or 1))


def _require_kind(
    column: Column | None, cells: Mapping[str, Cells], kinds: Sequence[str], rule: str
) -> None:
    if column and column.kind not in kinds:
        holds = "text" if column.kind == "category" else f"{column.kind}s"
        example = _first_text(cells[column.name])
        raise ValueError(f"{rule}, but {column.name!r} holds {holds} ({example})")


def _first_text(cells: Cells) -> str:
    """Locate the first cell that is no number."""
    tally = Tally()
    read_values(Column(cells.name, "number", decimal="."), cells, tally)
    return tally.first.get((UNREADABLE, cells.name), (cells.locate(0), None))[0]
