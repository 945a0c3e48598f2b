"""Whatever was given, as a plain local file: spooled, unpacked and, for text, in UTF-8."""

import bz2
import codecs
import gzip
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

lazy from charset_normalizer import from_bytes

from metasight.errors import InputError, LimitError, listing

MAX_BYTES = 20 * 2**30
# Tables shrink 3 to 100 times. The ratio refuses a runaway archive long before MAX_BYTES.
MAX_RATIO = 500
ALWAYS_UNPACKED = 2**28
MAX_LINE = 50_000_000

_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
_SAMPLE_BYTES = 2**22
_PACKERS: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip, b"BZh": bz2, b"\xfd7z": lzma}
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
# What file managers put into an archive beside the files that were chosen.
_CLUTTER = (".", "__MACOSX", "Thumbs.db", "desktop.ini")

Given = str | os.PathLike[str] | IO[bytes] | IO[str]


def name_of(given: Given) -> str:
    if isinstance(given, str | os.PathLike):
        return "standard input" if os.fspath(given) == "-" else os.fspath(given)
    return str(getattr(given, "name", "the input"))


class Source:
    """`path` is replaced by a scratch copy at each step that changes the bytes."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self.path = Path()

    def start(self, size: int = 8) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)

    def lines(self) -> IO[str]:
        return self.path.open(encoding="utf-8-sig", newline="")

    def first_line(self) -> str:
        """The first line that is not blank or a comment."""
        with self.lines() as text:
            while line := text.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise LimitError(f"A line is longer than the limit of {MAX_LINE:,} characters.")
                if line.strip()[:1] not in "%#`":
                    return line.strip()
        return ""

    def decode(self, encoding: str | None) -> list[str]:
        """Make the file UTF-8, and return the note on a guess."""
        used = encoding or _encoding_of(self.start(_SAMPLE_BYTES))
        try:
            with self.path.open(encoding=used, newline="") as text:
                if codecs.lookup(used).name != "utf-8":
                    self.spool(text)
        except LookupError:
            raise InputError(f"There is no text encoding {used!r}. Try cp1252.") from None
        note = f"Read the text as {used}. Use encoding (--encoding) to override."
        return [] if used in (encoding, "utf_8") else [note]

    def spool(self, stream: IO[Any], limit: int = MAX_BYTES) -> None:
        folder = TemporaryDirectory(prefix="metasight-", ignore_cleanup_errors=True)
        self.path = Path(self._stack.enter_context(folder)) / "table"
        with self.path.open("wb") as copy:
            while block := stream.read(2**20):
                copy.write(block.encode() if isinstance(block, str) else block)
                _check_bytes(copy.tell(), limit)

    def unpack(self) -> None:
        _check_bytes(size := self.path.stat().st_size, MAX_BYTES)
        limit = min(MAX_BYTES, max(ALWAYS_UNPACKED, MAX_RATIO * size))
        try:
            if packer := _PACKERS.get(self.start(3)):
                with packer.open(self.path) as stream:
                    self.spool(stream, limit)
            if self.start(4) == b"PK\3\4":
                with zipfile.ZipFile(self.path) as archive:
                    _check_bytes(sum(member.file_size for member in archive.infolist()), limit)
                    if _WORKBOOK_PARTS.isdisjoint(archive.namelist()):
                        self.spool(archive.open(_only_file(archive)), limit)
        except (EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise InputError(f"It cannot be unpacked ({error}). Get a fresh copy.") from None


@contextmanager
def opened(given: Given) -> Iterator[Source]:
    with ExitStack() as stack:
        source = Source(stack)
        if not isinstance(given, str | os.PathLike):
            if not hasattr(given, "read"):
                raise InputError(f"Give a path or an open file, not a {type(given).__name__}.")
            source.spool(given)
        elif os.fspath(given) == "-":
            source.spool(sys.stdin.buffer)
        elif (path := Path(os.path.expanduser(given))).is_file():  # noqa: PTH111 (never raises)
            source.path = path
        elif path.is_dir():
            raise InputError("It is a folder. Give one of the files in it.")
        elif path.exists():
            source.spool(stack.enter_context(path.open("rb")))
        elif "://" in os.fspath(given):
            raise InputError("Only local files are read. Download it first.")
        else:
            raise InputError("There is no such file. Check the path.")
        source.unpack()
        yield source


def _encoding_of(sample: bytes) -> str:
    # A sample must not end inside a character, in any of the encodings.
    end = len(sample)
    while len(sample) == _SAMPLE_BYTES and end > 4 and not sample[end - 2 : end].isascii():
        end -= 4
    # Chunks of one byte turn off the guess by language, which takes UTF-8 tables for cp1252.
    found = from_bytes(sample[:end], 1, 1, float("inf"), _ENCODINGS, language_threshold=2).best()
    if found is None:
        raise InputError(
            "It is not a table in a known format or text encoding. "
            "If it is text, give its encoding (--encoding), such as cp932."
        )
    return found.encoding


def _only_file(archive: zipfile.ZipFile) -> str:
    names = [
        name
        for name in archive.namelist()
        if name[-1:] != "/" and not any(part.startswith(_CLUTTER) for part in Path(name).parts)
    ]
    if len(names) != 1:
        raise InputError(
            f"The archive holds {len(names)} files ({listing(names)}). Unpack it and give one."
        )
    return names[0]


def _check_bytes(size: int, limit: int) -> None:
    if size > limit:
        advice = "Use a part of it." if limit == MAX_BYTES else "If it is sound, unpack it first."
        raise LimitError(f"It holds more than the limit of {limit / 2**20:,.0f} MiB. {advice}")
