"""Guarding the input from the files that results are written to."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from regscale.runtime.atomic import require_writable

_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_outputs(outputs: dict[str, str | None], inputs: Sequence[str | None] = ()) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    taken = {source: "an input" for source in inputs if source}
    for flag, path in outputs.items():
        if path is None:
            continue
        real = Path(os.path.realpath(path))
        if real.is_dir() or path.endswith(os.sep):
            raise ValueError(f"{flag} {path} is a folder; name a file")
        if not os.path.exists(path) and not real.parent.is_dir():
            raise ValueError(f"{flag} {path}: there is no folder {Path(path).parent}")
        for other, role in taken.items():
            if _covers(other, real):
                raise ValueError(f"{flag} {path} would overwrite {role}; choose another name")
        require_writable(path)
        if flag == "--plot" and Path(path).suffix.lower() not in _PICTURES:
            raise ValueError(f"--plot {path} must end in one of {', '.join(_PICTURES)}")
        taken[path] = f"the file of {flag}"


def _covers(source: str, output: Path) -> bool:
    if os.path.isdir(source):
        from regscale.readers.folders import data_files

        return any(_covers(str(path), output) for path in data_files(Path(source)))
    try:
        status = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(source)
        return output.is_file() and os.path.samestat(status, output.stat())
    except (OSError, ValueError):
        return Path(os.path.realpath(source)) == output
