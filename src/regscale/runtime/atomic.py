"""Writing a file so that readers see the old contents or the new, never a part."""

import errno
import os
import re
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+))/fd/(?P<number>\d+)")
_MOST_LINKS = 40
_NO_ROOM = {errno.ENOSPC, errno.EFBIG, getattr(errno, "EDQUOT", errno.ENOSPC)}
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces ``path`` only if the block ends without an error.

    A symbolic link is followed, an existing file keeps its permissions and a read-only one is
    refused, as with `open`. A pipe, a device or an open descriptor is written in place.
    """
    descriptor = _descriptor(os.fspath(path))
    try:
        if descriptor is not None:  # opening /dev/stdout anew would erase what it appends to
            with open(descriptor, "wb", closefd=False) as stream:
                yield stream
        elif os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as stream:
                yield stream
        else:
            require_writable(path)
            with _replacement(path) as stream:
                yield stream
    except OSError as error:
        if error.errno in _NO_ROOM and error.filename is None:
            raise _named(error, path) from None
        raise


def require_writable(path: str | os.PathLike[str]) -> None:
    """Refuse a read-only file. Renaming another over it would need only the folder's consent."""
    if os.path.isfile(path) and _descriptor(os.fspath(path)) is None:
        is_marked = not os.stat(path).st_mode & _WRITE_BITS  # which root's access ignores
        if is_marked or not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, "the file is read-only", os.fspath(path))


@contextmanager
def _replacement(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".regscale-{secrets.token_hex(8)}.tmp")
    is_written = False
    try:
        with open(temporary, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, temporary)
            yield file
            is_written = True
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if is_written or error.filename == str(temporary):
            raise _named(error, path) from None
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def _named(error: OSError, path: str | os.PathLike[str]) -> OSError:
    return OSError(error.errno, error.strerror, os.fspath(path))


def _descriptor(path: str) -> int | None:
    """Return the open descriptor of this process that a path leads to, if it does."""
    for _ in range(_MOST_LINKS):
        folder = os.path.realpath(os.path.dirname(path))
        match = _DESCRIPTOR.fullmatch(os.path.join(folder, os.path.basename(path)))
        if match and match["process"] in (None, str(os.getpid())):
            return int(match["number"])
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None
