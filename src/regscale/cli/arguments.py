"""The commands and their flags."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from regscale import __version__
from regscale.cli import values
from regscale.models.table import BOOSTING, FAMILIES, MODELS
from regscale.runtime import quantities
from regscale.selection.comparison import RULES
from regscale.selection.metrics import METRICS
from regscale.terms import AUTO, KINDS

_DEFAULT_MODEL = "lasso"
_DATA = "a CSV, Parquet, Excel, Stata, SPSS or SAS file, a folder, or - for standard input"
_COUNT = values.checked(int, lambda value: value > 0, "a whole number above zero")
_POSITIVE = values.checked(float, lambda value: value > 0, "a number above zero")
_NON_NEGATIVE = values.checked(float, lambda value: value >= 0, "a number of at least zero")
_ROWS = values.explained(quantities.row_count)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        """Leave the report to `main`, which keeps it to one line."""
        raise ValueError(f"{message} (see {self.prog} --help)")


def build_parser() -> argparse.ArgumentParser:
    """Describe the command line."""
    parser = _Parser(
        prog="regscale",
        description="Which penalty to use, what more rows would buy, and how many you need.",
        epilog="To try it: regscale report --example diabetes --out report.html",
    )
    parser.add_argument("--version", action="version", version=f"regscale {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands")
    for name, (summary, add_flags) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        add_flags(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def _as_typed(check: Callable[[str], object], text: str) -> str:
    check(text)
    return text


def _as_name(text: str) -> str:
    return text.lower().replace("-", "_")


def _forecast(parser: argparse.ArgumentParser) -> None:
    _training(parser, "draw the forecast beside cross-validation")
    _size(parser, "10x", "rows you will train on: a number, or a multiple (default: 10x)")
    _curve(parser)


def _plan(parser: argparse.ArgumentParser) -> None:
    _training(parser, "draw the learning curve with its floor, the goal and the size")
    _goal(parser, "Give one, or none for a table of sizes.")
    _curve(parser)


def _report(parser: argparse.ArgumentParser) -> None:
    _table(parser)
    _model(parser)
    _rule(parser)
    parser.add_argument("--out", required=True, metavar="FILE", help="where to write the page")
    _size(parser, "10x", "the larger size: a number of rows, or a multiple (default: 10x)")
    _goal(parser, "Give one, or none for a round gain that the larger size would buy.")
    _level(parser)


def _goal(parser: argparse.ArgumentParser, advice: str) -> None:
    group = parser.add_argument_group("goal", advice)
    goals = group.add_mutually_exclusive_group()
    auc = values.checked(float, lambda value: 0.5 < value < 1, "between 0.5 and 1")
    for flag, read, metavar, purpose in (
        ("--gain", values.share, "SHARE", "cut the metric (MSE, not RMSE) by this, such as 10%%"),
        ("--rmse", _POSITIVE, "X", "reach this root mean squared error"),
        ("--auc", auc, "X", "reach this AUC"),
        ("--risk", _POSITIVE, "X", "reach this value of the metric"),
        ("--within", values.share, "SHARE", "come this near the error with unlimited rows"),
        ("--calibration-slope", values.share, "SLOPE", "such as 0.9, for classes or survival"),
        ("--row-cost", _POSITIVE, "COST", "of one new row; with --risk-cost, find the least total"),
    ):
        goals.add_argument(flag, type=read, metavar=metavar, help=purpose)
    group.add_argument(
        "--risk-cost", type=_POSITIVE, metavar="COST", help="of one unit of the metric"
    )
    parser.add_argument(
        "--assurance",
        type=values.share,
        default=0.8,
        help="chance that the assured size is enough (default: 0.8)",
    )


def _size(parser: argparse.ArgumentParser, default: str | None, purpose: str) -> None:
    read = values.explained(partial(_as_typed, quantities.target_size))
    parser.add_argument("--n", type=read, default=default, metavar="ROWS", help=purpose)


def _curve(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--points", metavar="FILE", help="in place of DATA: sizes and risks measured elsewhere"
    )
    _level(parser)


def _level(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--level", type=values.share, default=0.9, help="coverage of the intervals (default: 0.9)"
    )


def _sweep(parser: argparse.ArgumentParser) -> None:
    _training(parser, "draw the error and the best alpha at each size")
    parser.add_argument(
        "--sizes",
        type=_ROWS,
        nargs="+",
        metavar="ROWS",
        help="training sizes (default: halving from the most that the folds allow)",
    )
    parser.add_argument("--repeats", type=_COUNT, default=5, help="reshuffles (default: 5)")


def _fit(parser: argparse.ArgumentParser) -> None:
    _training(parser, "draw the effects, the error against alpha and the calibration")
    parser.add_argument("--out", required=True, metavar="FILE", help="where to save the model")
    choice = parser.add_mutually_exclusive_group()
    _rule(choice)
    choice.add_argument(
        "--alpha",
        type=_NON_NEGATIVE,
        help="the penalty, or a subset's size (default: chosen by cross-validation)",
    )


def _compare(parser: argparse.ArgumentParser) -> None:
    _table(parser)
    _rule(parser)
    _size(parser, None, "also say which model wins at this size: a number, or a multiple like 8x")


def _rule(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--rule",
        choices=RULES,
        default="min",
        help="choose the least error, or the most cautious fit within one standard error of it",
    )


def _predict(parser: argparse.ArgumentParser) -> None:
    _saved_model(parser)
    parser.add_argument("--out", metavar="FILE", help="write the CSV here, not to standard output")
    parser.add_argument(
        "--interval",
        type=values.share,
        metavar="LEVEL",
        help="add lower and upper bounds that hold this share of outcomes, such as 0.9",
    )
    parser.add_argument(
        "--at", type=_NON_NEGATIVE, metavar="TIME", help="predict the chance of surviving this long"
    )


def _score(parser: argparse.ArgumentParser) -> None:
    _saved_model(parser)
    parser.add_argument("--target", metavar="COLUMN", help="the outcomes (default: as in training)")
    parser.add_argument("--weight", metavar="COLUMN", help="how much each row counts")


def _saved_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_file", metavar="MODEL", help="a file written by regscale fit")
    parser.add_argument("data", metavar="DATA", help=_DATA)
    _reading(parser)


def _theory(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--theta",
        type=values.checked(float, lambda value: True, "a finite number"),
        required=True,
        help="the true coefficient",
    )
    parser.add_argument(
        "--sigma",
        type=_POSITIVE,
        default=1.0,
        help="standard deviation of one observation (default: 1)",
    )
    parser.add_argument(
        "--n",
        type=_ROWS,
        nargs="+",
        default=[1, 10, 100, 1000],
        help="numbers of observations (default: 1 10 100 1000)",
    )
    parser.add_argument("--positive", action="store_true", help="clip the L1 estimate at zero")
    parser.add_argument("--plot", metavar="FILE", help="draw the best strength and its error")


def _training(parser: argparse.ArgumentParser, picture: str) -> None:
    _table(parser)
    _model(parser)
    parser.add_argument("--plot", metavar="FILE", help=f"{picture} (.png, .svg or .pdf)")


def _table(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="?", metavar="DATA", help=_DATA)
    parser.add_argument(
        "--example", choices=["diabetes"], help="a built-in table, in place of DATA"
    )
    parser.add_argument("--target", metavar="COLUMN", help="the column to predict")
    parser.add_argument(
        "--verbose", action="store_true", help="list every column's encoding and coefficient"
    )
    _fitting(parser)
    _columns(parser)
    _reading(parser)
    _resources(parser)


def _model(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    ratios = [f"{kind.l1_ratio:g} for {name}" for name, kind in MODELS.items() if kind.mixes]
    group.add_argument(
        "--model",
        choices=[*MODELS, BOOSTING],
        type=_as_name,
        default=_DEFAULT_MODEL,
        help="(default: %(default)s)",
    )
    group.add_argument(
        "--l1-ratio",
        type=values.checked(float, lambda value: 0 <= value <= 1, "from 0 to 1"),
        metavar="SHARE",
        help=f"L1 share of the penalty (default: {', '.join(ratios)})",
    )


def _fitting(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("fitting")
    group.add_argument(
        "--terms",
        choices=[*KINDS, AUTO],
        type=str.lower,
        help="what may bend the straight line (default: auto, or linear with --alpha)",
    )
    group.add_argument(
        "--family",
        choices=list(FAMILIES),
        type=_as_name,
        help="(default: classes for text or two values, poisson with --exposure, else gaussian)",
    )
    group.add_argument(
        "--metric",
        choices=list(METRICS),
        type=_as_name,
        help="the error to minimise (default: mse, log_loss or deviance, to suit the family)",
    )
    group.add_argument(
        "--log-target", action="store_true", help="fit the logarithm, and predict the mean"
    )
    for flag, purpose in (
        ("--exposure", "what a count is in proportion to"),
        ("--weight", "how much each row counts"),
        ("--trials", "what the target counts successes out of"),
        ("--event", "yes or no: the target is a time, and the model is Cox's"),
        ("--start", "with --event: when each row came under observation"),
        ("--strata", "with --event: each stratum has its own baseline hazard"),
    ):
        group.add_argument(flag, metavar="COLUMN", help=purpose)
    for name, kind in FAMILIES.items():
        if kind.parameter:
            purpose = f"of the {name} family (default: estimated)"
            group.add_argument(f"--{kind.parameter}", type=_POSITIVE, metavar="X", help=purpose)
    group.add_argument(
        "--no-standardize",
        dest="standardize",
        action="store_false",
        help="penalise the columns in their own units",
    )
    group.add_argument(
        "--seed",
        dest="random_state",
        metavar="SEED",
        type=values.checked(int, lambda value: value >= 0, "a whole number of at least zero"),
        default=0,
        help="seeds the folds and the simulation (default: 0)",
    )


def _columns(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("columns")
    for flag, purpose in (
        ("--drop", "leave these out"),
        ("--keep", "use these as they are, even if like identifiers, codes or mistyped cells"),
        ("--categorical", "treat these as categories even if they hold numbers"),
        ("--unpenalized", "keep these in the model, with no penalty"),
        ("--increasing", "the prediction may only rise with these"),
        ("--decreasing", "the prediction may only fall with these"),
    ):
        group.add_argument(
            flag, action="extend", nargs="+", default=[], metavar="COLUMN", help=purpose
        )
    group.add_argument(
        "--min-count",
        type=_COUNT,
        default=1,
        metavar="ROWS",
        help="pool the levels that have fewer rows (default: 1)",
    )
    group.add_argument(
        "--max-levels",
        type=_COUNT,
        metavar="COUNT",
        help="pool all but a column's most common levels (default: only if the table is too wide)",
    )
    group.add_argument(
        "--no-calendar",
        dest="calendar",
        action="store_false",
        help="leave out the weekday, month and hour of dates",
    )
    group.add_argument("--group", metavar="COLUMN", help="test on groups that were not trained on")
    group.add_argument("--time", metavar="COLUMN", help="test on rows later than those trained on")
    group.add_argument(
        "--shuffle",
        action="store_true",
        help="plain folds, where the default would hold out subjects, copies or later rows",
    )


def _reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading", "Needed only where a file is ambiguous.")
    group.add_argument("--separator", metavar="MARK", help="such as ';' or tab")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','")
    group.add_argument("--date-order", choices=["dmy", "mdy"], help="how to read 01/02/2024")
    group.add_argument(
        "--century",
        type=values.checked(int, lambda value: 1000 <= value <= 2900, "a year such as 1930"),
        metavar="YEAR",
        help="the earliest year that two digits can mean",
    )
    group.add_argument("--sheet", metavar="NAME", help="a workbook's sheet, by name or number")
    group.add_argument("--header-line", type=_COUNT, metavar="LINE", help="counted from 1")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1251")


def _resources(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("resources")
    group.add_argument(
        "--jobs",
        type=values.checked(int, lambda value: value != 0, "a whole number other than zero"),
        default=1,
        help="threads; -1 is every core (default: 1)",
    )
    group.add_argument(
        "--memory",
        type=values.explained(partial(_as_typed, quantities.memory)),
        default="4GB",
        metavar="SIZE",
        help="memory to plan for; large tables are streamed (default: 4GB)",
    )
    group.add_argument("--stream", action="store_true", help="stream even a small table")
    group.add_argument("--scheduler", metavar="ADDRESS", help="stream on this Dask cluster")


_COMMANDS = {
    "report": ("write one page with all the answers", _report),
    "forecast": ("find the best alpha for more rows, and what they would buy", _forecast),
    "plan": ("find how many rows a goal needs", _plan),
    "sweep": ("cross-validate at several training sizes", _sweep),
    "compare": ("rank the models that suit the target, on the same folds", _compare),
    "fit": ("choose alpha, fit a model and save it", _fit),
    "predict": ("apply a saved model to a table", _predict),
    "score": ("measure a saved model on a labelled table", _score),
    "theory": ("show the best prior strength for one coefficient", _theory),
}
