"""Learning which columns are of use, and what each becomes. The target plays no part."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from regscale.data.types import Floats, Indices
from regscale.encoding import levels, vocabulary
from regscale.encoding.columns import Column, width
from regscale.encoding.conventions import Conventions, learn_century, settle_spelling
from regscale.encoding.doubts import Doubt, Tally
from regscale.encoding.fence import FEWEST_FENCED, learn_fences
from regscale.encoding.missing_codes import learn_codes
from regscale.encoding.recognition import CODE_NAME, FEW, Intent, recognise
from regscale.encoding.seasons import learn_calendar
from regscale.encoding.values import read_values
from regscale.encoding.words import learn_words, words_recur
from regscale.readers.amounts import parse_amount
from regscale.readers.cells import Cells

_MORE_THAN_YEARS = 300  # a run of this many consecutive integers counts rows, wherever it starts
_REPEATED_SHARE = 1 / 4  # of a column's rows must share their level, or it only names them
_EXAMPLES = 2000
_RUN_ON_WIDTHS, _RUN_ON_YEARS = 10, 50  # how far a time may go beyond those of training
_MOST_REPEATS = 1000  # of one value, which is enough to make it the median
_ROW_NAME = re.compile(r"(?i)index|row[ _.]?(?:names?|number)?|unnamed: 0|column 1")
_TOTAL = re.compile(r"(?i)(?:sub[ -]?totals?|grand total)\b.*|(?:.+ )?totals?:?")
FREE_TEXT = "free text"
_FEWEST_WORDS = 100
_MIXED = "numbers mixed with text or other units"


@dataclass(frozen=True)
class EncodingOptions:
    """What the user said about the columns, by their exact names, and about their levels."""

    categorical: Collection[str] = ()
    keep: Collection[str] = ()
    min_count: int = 1
    max_levels: int | None = None
    calendar: bool = True
    words: bool = False  # whether free text is used
    max_width: int = 10_000  # past it, levels are pooled unless max_levels is given
    quantities: Collection[str] = ()  # whose digits are no codes, as those of kept columns are not
    target: str | None = None

    def intent(self, name: str) -> Intent:
        """Return what these say of one column."""
        is_number = name in self.keep or name == self.target
        return Intent(is_number or name in self.quantities, is_number)

    def is_exact(self, name: str) -> bool:
        """Whether levels that differ only in case stay apart."""
        return name in self.keep or name in self.categorical


@dataclass
class Encoding:
    """The columns that are used, why each other one is not, and the doubts about either."""

    columns: list[Column] = field(default_factory=list)
    texts: list[Column] = field(default_factory=list)
    dropped: dict[str, str] = field(default_factory=dict)
    doubts: Tally = field(default_factory=Tally)
    level_limit: int | None = None  # set if the width alone made some column pool its levels


def read_as(
    cells: Mapping[str, Cells], conventions: Conventions, options: EncodingOptions, tally: Tally
) -> dict[str, Column]:
    """Decide each column's kind and spelling."""
    columns = [
        Column(name, "category")
        if name in options.categorical
        else recognise(own, tally, options.intent(name))
        for name, own in cells.items()
    ]
    found = {}
    for column in settle_spelling(columns, cells, conventions):
        own = cells[column.name]
        if column.kind == "date" and conventions.century is None:
            column = learn_century(column, own, tally)
        elif column.kind == "number" and column.name not in options.keep:
            column = learn_codes(column, read_values(column, own, Tally()), own.counts)
        found[column.name] = column
    return found


def learn_encoding(
    columns: Sequence[Column], cells: Mapping[str, Cells], n_rows: int, options: EncodingOptions
) -> Encoding:
    """Learn from all the cells of a table of ``n_rows`` rows, or from a uniform sample of them."""
    result = Encoding()
    for column in columns:
        learnt = _learn(column, cells[column.name], n_rows, options, result.doubts)
        if isinstance(learnt, str):
            result.dropped[column.name] = learnt
        else:
            result.columns.append(learnt)
    counts = {
        column.name: levels.count_levels(cells[column.name], options.is_exact(column.name))[0]
        for column in result.columns
        if column.kind == "category"
    }
    common = [sum(n >= options.min_count for n in own.values()) for own in counts.values()]
    most = options.max_levels or levels.level_limit(
        common, options.max_width - width(result.columns) - len(common) * (options.min_count > 1)
    )
    if options.max_levels is None and most < max(common, default=0):
        result.level_limit = most
    chosen = [
        levels.choose_levels(c, counts[c.name], options.min_count, most) if c.name in counts else c
        for c in result.columns
    ]
    for column in chosen:
        if column.pooled and column.width == 1 and column.baseline is None:
            result.dropped[column.name] = "every level is rare"
    result.columns = [column for column in chosen if column.name not in result.dropped]
    # Text is all there is to learn from if no other column is left.
    names = [name for name, reason in result.dropped.items() if reason == FREE_TEXT]
    if names and (options.words or not result.columns):
        room = max(options.max_width - width(result.columns), 0) // len(names)
        result.texts = [learn_words(cells[name], max(room, _FEWEST_WORDS)) for name in names]
    return result


def _learn(
    column: Column, cells: Cells, n_rows: int, options: EncodingOptions, tally: Tally
) -> Column | str:
    if column.kind == "category":
        return _learn_category(cells, options, tally)
    values = read_values(column, cells, Tally())
    known = ~np.isnan(values)
    present, counts = values[known], None if cells.counts is None else cells.counts[known]
    if len(present) == 0:
        return "empty"
    indicator = len(present) < len(values)
    if present.min() == present.max() and not indicator:
        return "constant"
    is_whole = column.kind == "number" and (present == np.round(present)).all()
    if is_whole and column.name not in options.keep:
        if CODE_NAME.search(column.name):
            return _learn_category(cells, options, tally)
        if (counts is None or counts.max() == 1) and _counts_rows(column.name, present, n_rows):
            return "identifier"
    calendar: tuple[str, ...] = ()
    if options.calendar and column.kind == "date":
        calendar = learn_calendar(present)
    elif options.calendar and column.kind == "time" and present.max() <= 24:
        calendar = learn_calendar(present / 24, ["hour"])
    column = replace(column, fill=_median(present, counts), indicator=indicator, calendar=calendar)
    if column.name in options.keep:
        return column
    return _fenced(
        column, present if counts is None else present.repeat(counts.clip(max=_MOST_REPEATS))
    )


def _fenced(column: Column, values: Floats) -> Column:
    """Add the fence. That of a date, a year or a rising counter leaves room for time to run on."""
    if len(values) < FEWEST_FENCED or values.min() == values.max():
        return column
    fence = learn_fences(values)[1]
    year = 365.25 if column.kind == "date" else float(vocabulary.are_years(column.name, values))
    is_rising = values[0] < values[len(values) // 2] < values[-1] and (np.diff(values) >= 0).all()
    if not (year or is_rising or vocabulary.names_calendar(column.name)):
        return replace(column, fence=fence)
    room = _RUN_ON_YEARS * year or _RUN_ON_WIDTHS * (fence.high - fence.low)
    return replace(column, fence=fence.widened(fence.low - room, fence.high + room), runs_on=True)


def _median(values: Floats, counts: Indices | None) -> float:
    """Return the lower median."""
    if counts is None:
        middle = (len(values) - 1) // 2
        return float(np.partition(values, middle)[middle])
    order = np.argsort(values)
    return float(values[order[np.searchsorted(counts[order].cumsum(), counts.sum() / 2)]])


def _counts_rows(name: str, values: Floats, n_rows: int) -> bool:
    if len(np.unique(values)) < len(values):
        return False
    if _ROW_NAME.fullmatch(name):
        return True
    # The values may be a sample, or those of the rows that have a target.
    span = values.max() - values.min() + 1
    unbroken = len(values) > FEW and (span == len(values) or n_rows / 2 <= span <= n_rows)
    return bool(unbroken and (values.min() in (0, 1) or len(values) >= _MORE_THAN_YEARS))


def _learn_category(cells: Cells, options: EncodingOptions, tally: Tally) -> Column | str:
    name = cells.name
    counts, gaps = levels.count_levels(cells, options.is_exact(name))
    if not counts:
        return "empty"
    if len(counts) == 1 and not gaps:
        return "constant"
    examples = sorted(counts)[:: 1 + len(counts) // _EXAMPLES]
    repeated = sum(count for count in counts.values() if count > 1)
    names_rows = len(counts) > FEW and repeated < _REPEATED_SHARE * sum(counts.values())
    is_useless = (names_rows or repeated + gaps == 0) and name not in options.keep
    if options.words and name not in (*options.keep, *options.categorical):
        # Some sentences, such as "Very good", repeat. That does not make them levels.
        is_varied = len(counts) > max(_REPEATED_SHARE * sum(counts.values()), _FEWEST_WORDS)
        is_useless |= is_varied and sum(text.count(" ") for text in examples) >= 2 * len(examples)
    is_mixed = False
    if name not in options.categorical:
        is_mixed = len(counts) > FEW and _check_mixture(cells, examples, is_useless, tally)
        _check_totals(cells, counts, tally)
        if not is_useless:
            check_spellings(cells, counts, tally)
    if not is_useless:
        return Column(name, "category", indicator=gaps > 0)
    return _MIXED if is_mixed else FREE_TEXT if words_recur(examples) else "identifier"


def first_row(cells: Cells, text: str) -> int:
    """Return the position of the first cell that holds a text."""
    return int(np.argmax(cells.distinct.codes == cells.distinct.texts.index(text)))


def _check_mixture(cells: Cells, texts: Sequence[str], is_dropped: bool, tally: Tally) -> bool:
    """Doubt a column that is no column of numbers only because its cells disagree."""
    amounts = {text: parse_amount(text) for text in texts}
    units = [amount.unit for amount in amounts.values() if amount]
    if len(units) <= len(texts) / 2 or CODE_NAME.search(cells.name):
        return False
    usual = max(sorted(set(units)), key=units.count)
    odd = [text for text, amount in amounts.items() if amount is None or amount.unit != usual]
    if not odd or any(amount.digits.startswith("00") for amount in amounts.values() if amount):
        return False
    doubt = Doubt(
        "mixture",
        "is not a number" + f" in {usual}" * bool(usual) + ", as other cells of its column are",
        "the column is left out" if is_dropped else "the column is read as a category",
        "write them all alike, or confirm it with " + ("{drop}" if is_dropped else "{categorical}"),
    )
    tally.note(doubt, cells, first_row(cells, odd[0]))
    return True


def _check_totals(cells: Cells, counts: Mapping[str, int], tally: Tally) -> None:
    totals = [text for text in counts if "otal" in text.lower() and _TOTAL.fullmatch(text)]
    if totals and sum(counts[text] for text in totals) < cells.n_rows / 4:
        remedy = "remove such rows, or confirm them with {categorical}"
        doubt = Doubt("totals", "looks like a row of totals", "it is used as data", remedy)
        tally.note(doubt, cells, first_row(cells, totals[0]))


def check_spellings(cells: Cells, counts: Mapping[str, int], tally: Tally) -> None:
    """Doubt two levels that differ only as one typed twice might, and note those merged."""
    merged = {text.casefold(): text for text in counts}
    for text in (t for t in cells.distinct.texts if t not in counts and t.casefold() in merged):
        other, remedy = merged[text.casefold()], "{keep} keeps them apart"
        doubt = Doubt("case", f"is {other[:40]!r} but for its case", "they are one level", remedy)
        tally.note(doubt, cells, first_row(cells, text))
        break
    for key in levels.repeated_keys(counts)[:1]:
        alike = [text for text in counts if levels.loose_key(text) == key]
        rarer, *_, usual = sorted(alike, key=lambda text: (counts[text], text))
        remedy = "spell them alike, or confirm it with {categorical}"
        doubt = Doubt("spelling", f"is nearly {usual[:40]!r}", "they are two levels", remedy)
        tally.note(doubt, cells, first_row(cells, rarer))
