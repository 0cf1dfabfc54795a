"""From a file's bytes to its text."""

import codecs
import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Literal, TypeAlias

from charset_normalizer import from_bytes
from xopen import xopen

from regscale.runtime.spelling import option

WINDOWS = "cp1252"
# In order of preference: bytes that are valid UTF-8 hardly ever mean anything else.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", WINDOWS]
_EVIDENCE_BYTES, _BUFFER_BYTES = 2**20, 2**16
_SPARE_BYTES = 2**14  # so that the rest of a line seldom moves those before it

# Adds whole lines of about some size to the given bytes, and says if the file has ended.
LineReader: TypeAlias = Callable[[bytes, int], tuple[bytearray, bool]]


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
def open_bytes(path: Path, label: str) -> Iterator[io.BufferedReader]:
    """Open a file, decompressing it if its content is compressed."""
    with (
        path.open("rb") as named,
        open(named.fileno(), "rb", closefd=False) as nameless,  # or xopen would trust the suffix
        xopen(nameless, "rb", threads=0, format=_skipping(path)) as stream,
    ):
        yield io.BufferedReader(_Stream(stream, label), _BUFFER_BYTES)


def _skipping(path: Path) -> Literal["zst"] | None:
    """Name the format of a file that starts with a skippable frame, which xopen does not know."""
    with path.open("rb") as file:
        return "zst" if file.read(4)[1:] == b"\x2a\x4d\x18" else None


@contextmanager
def open_text(path: Path, label: str, encoding: str) -> Iterator[IO[str]]:
    """Open a file as text, with every kind of line end as a newline."""
    with open_bytes(path, label) as stream, _decoding(label, encoding):
        yield io.TextIOWrapper(stream, "utf-8-sig" if _is_utf8(encoding) else encoding)


@contextmanager
def open_lines(path: Path, label: str, encoding: str) -> Iterator[LineReader]:
    """Open a file to read what `open_text` gives, as UTF-8."""
    with open_bytes(path, label) as stream, _decoding(label, encoding):
        # Decoding UTF-8 only to encode it again would take a third as long as parsing it.
        if _is_utf8(encoding) and b"\n" in stream.peek():
            stream.read(len(codecs.BOM_UTF8) * stream.peek().startswith(codecs.BOM_UTF8))
            yield partial(_read_utf8, stream)
            return
    with open_text(path, label, encoding) as file:
        yield partial(_read_decoded, file)


def _read_utf8(stream: io.BufferedReader, start: bytes, size: int) -> tuple[bytearray, bool]:
    lines = bytearray(len(start) + size + _SPARE_BYTES)
    lines[: len(start)] = start
    count = stream.readinto(memoryview(lines)[len(start) : -_SPARE_BYTES])
    lines[len(start) + count :] = stream.readline()
    if not lines.isascii():
        lines.decode()  # to refuse what is not UTF-8
    if b"\r" in lines:
        lines = lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return lines, count < size


def _read_decoded(file: IO[str], start: bytes, size: int) -> tuple[bytearray, bool]:
    text = file.read(size)
    return bytearray(start + (text + file.readline()).encode()), len(text) < size


def _is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name == "utf-8"


@contextmanager
def _decoding(label: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        name = codecs.lookup(encoding).name.upper()
        raise not_text(label, name) from None


def not_text(label: str, encoding: str) -> ValueError:
    """Build the error for bytes that an encoding does not allow."""
    return ValueError(f"{label} is not {encoding} text; give its {option('encoding')}")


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
        raise not_text(label, "UTF-8")
    return min(fitting, key=_ENCODINGS.index)
