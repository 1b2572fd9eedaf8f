"""Opens a trace, whatever form it is in, and reads it a piece at a time."""

from __future__ import annotations

import codecs
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from lzma import LZMAError

from diaggen.errors import DiaggenError, file_error
from diaggen.source.text import STDIN_NAME, wide_encoding
from diaggen.trace.formats.binary import read_binary
from diaggen.trace.formats.packed import unpacked
from diaggen.trace.formats.stream import MAGIC, Stream
from diaggen.trace.formats.text import read_text
from diaggen.trace.formats.undecoded import PartFinder
from diaggen.trace.model import POSITIONS_A_FILE, Batch, Catalogue, File, Progress, Trace, View

_BLOCK = 1 << 20  # its fields still fit the cache


class _NotATrace(DiaggenError):
    pass


class Piped(str):
    """The path of a file that holds what came from standard input."""


class Reading:
    def __init__(self, path: str, view: View = View.SHOWN) -> None:
        self.is_folder = os.path.isdir(path)
        self._is_piped = path == "-"
        self._copy = path if isinstance(path, Piped) else None
        name = STDIN_NAME if self._is_piped or self._copy else path
        entries = _entries(path) if self.is_folder else [name]
        reasons = {each: self.is_folder and _why_not_read(each) for each in entries}
        self.catalogue = Catalogue(name, (each for each in entries if not reasons[each]), view)
        for entry in filter(reasons.get, entries):
            if os.path.exists(entry):
                self.catalogue.skipped.append(f"{entry} was not read: {reasons[entry]}")
            else:
                self.catalogue.folder_losses.append(f"{entry} is a link to nothing")

    @property
    def size(self) -> int:
        names = (file.name for file in self.catalogue.files)
        return sum(map(os.path.getsize, filter(os.path.isfile, names)))

    def pieces(self, progress: Progress, numbers: Iterable[int] | None = None) -> Iterator[Trace]:
        """Of the files with these numbers, or of all. `progress` is told of the bytes read."""
        for number in range(len(self.catalogue.files)) if numbers is None else numbers:
            file = self.catalogue.files[number]
            count, remark = 0, "has no records"
            try:
                for batch in self._batches(file, progress):
                    yield Trace.of(self.catalogue, batch, number * POSITIONS_A_FILE + count + 1)
                    count += len(batch.probe)
                    file.has_records = count > 0
            except _NotATrace:
                if not self.is_folder or ".diag" in os.path.basename(file.name):
                    raise
                remark = "was not read: it is no trace"
            if self.is_folder and not count:
                self.catalogue.skipped.append(f"{file.name} {remark}")

    def _batches(self, file: File, progress: Progress) -> Iterator[Batch]:
        try:
            with (
                nullcontext(sys.stdin.buffer)
                if self._is_piped
                else open(self._copy or file.name, "rb") as raw
            ):
                assert isinstance(raw, io.BufferedReader)
                yield from batches_of(_blocks(file, raw, progress), file, self.catalogue)
        except (zlib.error, LZMAError, OSError) as cause:
            if isinstance(cause, OSError) and cause.errno:
                raise file_error("read", file.name, cause) from None
            raise DiaggenError(f"{file.name} is corrupt: {cause}") from None


def load(path: str, view: View = View.SHOWN) -> Trace:
    """All of it, in memory."""
    reading = Reading(path, view)
    return Trace.joined(reading.catalogue, reading.pieces(lambda _: None))


def batches_of(blocks: Iterator[bytes], file: File, catalogue: Catalogue) -> Iterator[Batch]:
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    is_cut_header = MAGIC.startswith(first) and (first or file.name.endswith(".diag"))
    if first.startswith(MAGIC) or is_cut_header:
        yield from read_binary(blocks, file, catalogue)
        return
    parts = PartFinder.for_text(file, first)
    blocks = parts.watched(blocks)
    if encoding := wide_encoding(first):  # as a shell on Windows redirects
        blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
    has_records = False
    for batch in read_text(blocks, file, catalogue):
        has_records |= len(batch.probe) > 0
        yield batch
    if not has_records and not encoding and b"\0" in first and not parts.follows_text:
        file.losses.clear()
        raise _NotATrace(
            f"{file.name} is corrupt, or no trace: it is binary, with no trace's header"
        )


def _entries(folder: str) -> list[str]:
    """With rank 2 before rank 10."""
    try:
        names = os.listdir(folder)
    except OSError as cause:
        raise file_error("read", folder, cause) from None
    names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    return [os.path.join(folder, name) for name in names]


def _why_not_read(entry: str) -> str:
    if os.path.basename(entry).startswith("."):
        return "it is hidden"
    if os.path.isdir(entry):
        return "it is a folder; move its traces up, or compare it by itself"
    return "" if os.path.isfile(entry) else "it is not a plain file"


def _blocks(file: File, raw: io.BufferedReader, progress: Progress) -> Iterator[bytes]:
    """The file's content, unpacked."""

    def as_stored() -> Iterator[bytes]:
        while block := raw.read(_BLOCK):
            progress(len(block) if raw.seekable() else 0)
            yield block

    pieces, size = [], 0
    for piece in unpacked(Stream(file.name, as_stored()), file):
        pieces.append(piece)
        size += len(piece)
        if size >= _BLOCK:
            progress(0)  # the caller may want to stop, and little may unpack to much
            yield b"".join(pieces)
            pieces, size = [], 0
    yield b"".join(pieces)
