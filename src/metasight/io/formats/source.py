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

# In order of preference. Tables are too unlike prose for a guess by language to be safe.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
_SAMPLE_BYTES = 2**22
_PACKERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip,
    **{b"BZh%d1AY" % level: bz2 for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma,
}
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}

Given = str | os.PathLike[str] | IO[bytes] | IO[str]


def name_of(given: Given) -> str:
    if isinstance(given, str | os.PathLike):
        return "standard input" if given == "-" or given == Path("-") else os.fspath(given)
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
        notes = []
        if encoding is None:
            sample = self.start(_SAMPLE_BYTES)
            whole_lines = sample.rpartition(b"\n")[0] if len(sample) == _SAMPLE_BYTES else sample
            matches = from_bytes(whole_lines, cp_isolation=_ENCODINGS, threshold=float("inf"))
            if not matches:
                raise InputError(
                    "It is not a table in a known format or text encoding. "
                    "If it is text, give its encoding (--encoding), such as cp932."
                )
            valid = (name for match in matches for name in match.could_be_from_charset)
            encoding = min(valid, key=_ENCODINGS.index)
            if encoding != "utf_8":
                notes.append(f"Read the text as {encoding}. Use encoding (--encoding) to override.")
        try:
            with self.path.open(encoding=encoding, newline="") as text:
                if codecs.lookup(encoding).name != "utf-8":
                    self.spool(text)
        except LookupError:
            raise InputError(f"There is no text encoding {encoding!r}. Try cp1252.") from None
        return notes

    def spool(self, stream: IO[Any], limit: int = MAX_BYTES) -> None:
        folder = TemporaryDirectory(prefix="metasight-", ignore_cleanup_errors=True)
        path = Path(self._stack.enter_context(folder)) / "table"
        with path.open("wb") as copy:
            while block := stream.read(2**20):
                copy.write(block.encode() if isinstance(block, str) else block)
                _check_bytes(copy.tell(), limit)
        self.path = path

    def unpack(self) -> None:
        size, start = self.path.stat().st_size, self.start()
        _check_bytes(size, MAX_BYTES)
        limit = min(MAX_BYTES, max(ALWAYS_UNPACKED, MAX_RATIO * size))
        try:
            for magic, packer in _PACKERS.items():
                if start.startswith(magic):
                    with packer.open(self.path) as stream:
                        self.spool(stream, limit)
            if self.start(4) == b"PK\3\4":
                self._unzip(limit)
        except (EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise InputError(f"It cannot be unpacked ({error}). Get a fresh copy.") from None

    def _unzip(self, limit: int) -> None:
        with zipfile.ZipFile(self.path) as archive:
            _check_bytes(sum(member.file_size for member in archive.infolist()), limit)
            names = [n for n in archive.namelist() if n[-1:] != "/" and "__MACOSX" not in n]
            if _WORKBOOK_PARTS.intersection(names):
                return
            if len(names) != 1:
                raise InputError(
                    f"The archive holds {len(names)} files ({listing(names)}). "
                    "Unpack it and give one of them."
                )
            with archive.open(names[0]) as stream:
                self.spool(stream, limit)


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
            with path.open("rb") as pipe:
                source.spool(pipe)
        elif "://" in os.fspath(given):
            raise InputError("Only local files are read. Download it first.")
        else:
            raise InputError("There is no such file. Check the path.")
        source.unpack()
        yield source


def _check_bytes(size: int, limit: int) -> None:
    if size > limit:
        advice = "Use a part of it." if limit == MAX_BYTES else "If it is sound, unpack it first."
        raise LimitError(f"It holds more than the limit of {limit / 2**20:,.0f} MiB. {advice}")
