"""Opens the files that diaggen/record.h writes. docs/trace-format.md describes them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from diaggen.errors import DiaggenError
from diaggen.trace.formats import version1, version2
from diaggen.trace.formats.stream import MAGIC, Stream
from diaggen.trace.formats.undecoded import PartFinder
from diaggen.trace.model import Batch, Catalogue, File

_NEWEST = 3


def read_binary(blocks: Iterable[bytes], file: File, catalogue: Catalogue) -> Iterator[Batch]:
    stream, file.is_binary = Stream(file.name, blocks), True
    yield from _one_trace(stream, file, catalogue)
    while stream.peek(len(MAGIC)) == MAGIC:  # a pipe gets one each time the recorder is loaded anew
        yield from _one_trace(stream, file, catalogue)
    _report_rest(stream, file)


def _report_rest(stream: Stream, file: File) -> None:
    if file.losses:
        # A run that was killed may have left part of a chunk, which its own loss explains.
        for _ in PartFinder(file, own_width=0).watched(stream.rest(), stream.offset):
            pass
    elif stream.peek(1):
        file.losses.append(
            f"{file.name}: its binary trace ends at byte {stream.offset:,}, and what follows "
            "was not read; give each part a file of its own"
        )


def _one_trace(stream: Stream, file: File, catalogue: Catalogue) -> Iterable[Batch]:
    start = stream.read(len(MAGIC) + 8)
    if len(start) < len(MAGIC) + 8:
        file.losses.append(stream.cut_short(0))
        return ()
    version = int.from_bytes(start[len(MAGIC) :], "little")
    if version > _NEWEST:
        raise DiaggenError(
            f"{stream.name} is in format version {version}, which is newer than "
            f"this diaggen's version {_NEWEST}; upgrade diaggen"
        )
    if version == 0:
        raise stream.corrupt("there is no format version 0")
    if version == 1:
        return version1.Reader(stream, file, catalogue).batches()
    return version2.Reader(stream, bytes(start), file, catalogue).batches()
