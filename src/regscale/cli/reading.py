"""Opening the table as the reading flags say."""

import sys
from argparse import Namespace
from contextlib import AbstractContextManager

from regscale.tables.delimited import TextOptions
from regscale.tables.inference import Conventions
from regscale.tables.table import Mapper, Table, open_table


def show_progress() -> bool:
    """Whether someone is watching standard error."""
    return sys.stderr.isatty()


def open_data(
    source: str, arguments: Namespace, mapper: Mapper = map, *, every_row: bool = False
) -> AbstractContextManager[Table]:
    """Open a file, a folder or standard input."""
    progress = show_progress() and mapper is map
    options = TextOptions(
        arguments.separator, arguments.header_line, arguments.encoding, every_row, progress
    )
    return open_table(source, options, mapper)


def conventions(table: Table, arguments: Namespace) -> Conventions:
    """Return what settles an ambiguous number or date."""
    dayfirst = None if arguments.date_order is None else arguments.date_order == "dmy"
    return Conventions(arguments.decimal, dayfirst, table.point_is_usual)
