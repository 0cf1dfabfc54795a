"""Opening the table as the reading flags say."""

import sys
from argparse import Namespace
from contextlib import AbstractContextManager
from dataclasses import replace

from regscale.models.table import FAMILIES
from regscale.tables.encoding.conventions import Conventions
from regscale.tables.readers.options import ReadOptions
from regscale.tables.readers.table import Mapper, Table, open_table


def show_progress() -> bool:
    """Whether someone is watching standard error."""
    return sys.stderr.isatty()


def open_data(
    source: str,
    arguments: Namespace,
    wanted: str | None,
    mapper: Mapper = map,
    *,
    every_row: bool = False,
    as_typed: bool = False,
) -> AbstractContextManager[Table]:
    """Open a file, a folder or standard input, whose table has the ``wanted`` column.

    Without ``as_typed``, the reader may convert the columns that no flag names as labels.
    """
    options = ReadOptions(
        separator=arguments.separator,
        header_line=arguments.header_line,
        encoding=arguments.encoding,
        sheet=arguments.sheet,
        wanted=wanted,
        every_row=every_row,
        progress=show_progress() and mapper is map,
    )
    if not as_typed:
        levels = [*arguments.categorical, arguments.group or ""]
        if arguments.family and FAMILIES[arguments.family].has_classes:
            levels.append(wanted or "")
        verbatim = (*levels, *",".join(levels).split(",")) if any(levels) else ()
        # Temporary files may be held in memory.
        options = replace(options, verbatim=verbatim, scratch_bytes=arguments.memory / 2)
    return open_table(source, options, mapper)


def reading_doubts(table: Table) -> list[str]:
    """Say which rows a saved model may have been meant for, and was not given."""
    skipped = [f"{p.file.label}: {n}" for p in table.parts for n in p.notes if "skipped" in n]
    return [*table.warnings, *skipped]


def conventions(table: Table, arguments: Namespace) -> Conventions:
    """Return what settles an ambiguous number or date."""
    dayfirst = None if arguments.date_order is None else arguments.date_order == "dmy"
    return Conventions(
        arguments.decimal, dayfirst, table.point_is_usual, arguments.century, table.pointed
    )
