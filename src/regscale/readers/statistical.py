"""The files of Stata, SPSS and SAS, with their labels and their codes for a missing value."""

from pathlib import Path

from regscale.readers.held import HeldTable
from regscale.runtime.figures import size

MOST_BYTES = 2 * 10**9  # such a file is read whole


def open_statistical(program: str, extension: str, path: Path, label: str) -> HeldTable:
    """Read a file. A column is a category if its every value has a label, and else a number."""
    import pyreadstat  # slow to import, as pandas is

    from regscale.readers.frames import hold_frame

    advice = f"export it from {program} as CSV or Parquet"
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{label} is over {size(MOST_BYTES)}, the limit for its kind; {advice}")
    try:
        frame, about = getattr(pyreadstat, f"read_{extension}")(str(path))
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        UnicodeError,
        OverflowError,
    ) as error:
        raise ValueError(
            f"{label} cannot be read as a file of {program} ({error}); {advice}"
        ) from None
    for name, labels in about.variable_value_labels.items():
        if name in frame and frame[name].dropna().isin(list(labels)).all():
            frame[name] = frame[name].map(labels).astype("category")
    return hold_frame(frame, label, first_row=1)
