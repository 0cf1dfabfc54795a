"""The commands and their flags."""

import argparse
from typing import Any, NoReturn

from regscale import __version__
from regscale.cli import values

_DATA = "a CSV, TSV, Parquet or Excel file, a folder of them, or - for standard input"
_COUNT = values.checked(int, lambda value: value > 0, "a whole number above zero")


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
        description="Which penalty to use for the rows you have or will have.",
        epilog="To try it: regscale forecast --example diabetes",
    )
    parser.add_argument("--version", action="version", version=f"regscale {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands")
    for name, summary, add_flags in (
        ("forecast", "find the best alpha for more rows, and what they would buy", _forecast),
        ("sweep", "cross-validate at several training sizes", _sweep),
        ("fit", "choose alpha, fit a model and save it", _fit),
        ("predict", "apply a saved model to a table", _predict),
        ("theory", "show the best prior strength for one coefficient", _theory),
    ):
        command = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        add_flags(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def _forecast(parser: argparse.ArgumentParser) -> None:
    _training(parser, "draw the forecast beside cross-validation")
    parser.add_argument(
        "--n",
        type=values.target_size,
        default="10x",
        metavar="ROWS",
        help="rows you will train on: a number, or a multiple of the table's (default: 10x)",
    )
    parser.add_argument(
        "--level",
        type=values.checked(float, lambda value: 0 < value < 1, "between 0 and 1"),
        default=0.9,
        help="coverage of the intervals (default: 0.9)",
    )


def _sweep(parser: argparse.ArgumentParser) -> None:
    _training(parser, "draw the error and the best alpha at each size")
    parser.add_argument(
        "--sizes",
        type=values.row_count,
        nargs="+",
        metavar="ROWS",
        help="training sizes (default: halving from the most that the folds allow)",
    )
    parser.add_argument("--repeats", type=_COUNT, default=5, help="reshuffles (default: 5)")


def _fit(parser: argparse.ArgumentParser) -> None:
    _training(parser, "draw the error and the coefficients against alpha")
    parser.add_argument("--out", required=True, metavar="FILE", help="where to save the model")
    parser.add_argument(
        "--alpha",
        type=values.checked(float, lambda value: value >= 0, "a number of at least zero"),
        help="the penalty (default: chosen by cross-validation)",
    )


def _predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_file", metavar="MODEL", help="a file written by regscale fit")
    parser.add_argument("data", metavar="DATA", help=_DATA)
    parser.add_argument("--out", metavar="FILE", help="write the CSV here, not to standard output")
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
        type=values.checked(float, lambda value: value > 0, "a number above zero"),
        default=1.0,
        help="standard deviation of one observation (default: 1)",
    )
    parser.add_argument(
        "--n",
        type=values.row_count,
        nargs="+",
        default=[1, 10, 100, 1000],
        help="numbers of observations (default: 1 10 100 1000)",
    )
    parser.add_argument("--positive", action="store_true", help="clip the L1 estimate at zero")
    parser.add_argument("--plot", metavar="FILE", help="draw the best strength and its error")


def _training(parser: argparse.ArgumentParser, picture: str) -> None:
    parser.add_argument("data", nargs="?", metavar="DATA", help=_DATA)
    parser.add_argument(
        "--example", choices=["diabetes"], help="a built-in table, in place of DATA"
    )
    parser.add_argument("--target", metavar="COLUMN", help="the column to predict")
    parser.add_argument("--plot", metavar="FILE", help=f"{picture} (.png, .svg or .pdf)")
    _model(parser)
    _columns(parser)
    _reading(parser)
    _resources(parser)


def _model(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--model",
        choices=["lasso", "ridge", "elastic_net", "huber"],
        type=lambda name: name.lower().replace("-", "_"),
        default="lasso",
        help="(default: lasso)",
    )
    group.add_argument(
        "--l1-ratio",
        type=values.checked(float, lambda value: 0 <= value <= 1, "from 0 to 1"),
        metavar="SHARE",
        help="L1 share of the penalty (default: 0.5 for elastic_net, 0 for huber)",
    )
    group.add_argument(
        "--no-standardize",
        dest="standardize",
        action="store_false",
        help="penalise the columns in their own units",
    )
    group.add_argument(
        "--seed",
        type=values.checked(int, lambda value: value >= 0, "a whole number of at least zero"),
        default=0,
        help="seeds the folds and the simulation (default: 0)",
    )


def _columns(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("columns")
    for flag, purpose in (
        ("--drop", "leave these out"),
        ("--keep", "use these even if they look like identifiers, or as numbers if like codes"),
        ("--categorical", "treat these as categories even if they hold numbers"),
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
    splits = group.add_mutually_exclusive_group()
    splits.add_argument("--group", metavar="COLUMN", help="test on groups that were not trained on")
    splits.add_argument("--time", metavar="COLUMN", help="test on rows later than those trained on")


def _reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading", "Needed only where a file is ambiguous.")
    group.add_argument(
        "--separator", type=values.separator, metavar="MARK", help="such as ';' or tab"
    )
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
    group.add_argument("--encoding", type=values.encoding, metavar="NAME", help="such as cp1251")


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
        type=values.memory,
        default="4GB",
        metavar="SIZE",
        help="memory to plan for; large tables are streamed (default: 4GB)",
    )
    group.add_argument("--stream", action="store_true", help="stream even a small table")
    group.add_argument("--scheduler", metavar="ADDRESS", help="stream on this Dask cluster")
