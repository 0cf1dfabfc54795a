"""From a file's bytes to its text."""

import codecs
import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes
from xopen import xopen

WINDOWS = "cp1252"
# In order of preference: bytes that are valid UTF-8 hardly ever mean anything else.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", WINDOWS]
_EVIDENCE_BYTES = 2**20


class _Stream(io.RawIOBase):
    """Gives one error for damaged data, for which each decompressor has its own classes."""

    def __init__(self, stream: IO[bytes], label: str) -> None:
        self._stream, self._label = stream, label

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            return int(self._stream.readinto(buffer))  # type: ignore[attr-defined]
        except MemoryError:
            raise
        except Exception as error:
            raise ValueError(f"{self._label} is damaged or cut short: {error}") from None


@contextmanager
def open_bytes(path: Path, label: str) -> Iterator[IO[bytes]]:
    """Open a file, decompressing it if its content is compressed."""
    with (
        path.open("rb") as named,
        open(named.fileno(), "rb", closefd=False) as nameless,  # or xopen would trust the suffix
        xopen(nameless, "rb", threads=0) as stream,
    ):
        yield io.BufferedReader(_Stream(stream, label))


@contextmanager
def open_text(path: Path, label: str, encoding: str) -> Iterator[IO[str]]:
    """Open a file as text, with every kind of line end as a newline."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with open_bytes(path, label) as stream:
        try:
            yield io.TextIOWrapper(stream, codec)
        except UnicodeError:
            name = codecs.lookup(encoding).name.upper()
            raise ValueError(f"{label} is not {name} text; give its --encoding") from None


def find_encoding(path: Path, label: str) -> str:
    """Name a file's encoding, judging by its first stretch that is not plain ASCII."""
    with open_bytes(path, label) as stream:
        while (stretch := stream.read(_EVIDENCE_BYTES)) and stretch.isascii():
            pass
        while not stretch[-2:].isascii() and (more := stream.read(4)):  # finish the character
            stretch += more
    # Tables look like noise to the library's test for prose, so that test is switched off.
    matches = from_bytes(
        stretch, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    fitting = {name for match in matches for name in match.could_be_from_charset}
    if not fitting:
        raise ValueError(f"{label} is not UTF-8 text; give its --encoding")
    return min(fitting, key=_ENCODINGS.index)
