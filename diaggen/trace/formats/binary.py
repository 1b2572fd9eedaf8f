"""Opens the files that diaggen/record.h writes. docs/trace-format.md describes them."""

from __future__ import annotations

from collections.abc import Iterable

from diaggen.errors import DiaggenError
from diaggen.trace.formats import version1, version2
from diaggen.trace.formats.stream import Stream
from diaggen.trace.model import Trace

MAGIC = b"\x89DIAG\r\n\x1a"
_NEWEST = 2


def reader_of(name: str, blocks: Iterable[bytes]) -> version1.Reader | version2.Reader | None:
    """None if the file ends before its version."""
    stream = Stream(name, blocks)
    start = stream.read(len(MAGIC) + 8)
    if len(start) < len(MAGIC) + 8:
        return None
    version = int.from_bytes(start[len(MAGIC) :], "little")
    if version > _NEWEST:
        raise DiaggenError(
            f"{name} is in format version {version}, which is newer than "
            f"this diaggen's version {_NEWEST}; upgrade diaggen"
        )
    if version == 0:
        raise stream.corrupt("there is no format version 0")
    return version1.Reader(stream) if version == 1 else version2.Reader(stream, bytes(start))


def read_binary(name: str, blocks: Iterable[bytes]) -> Trace:
    reader = reader_of(name, blocks)
    return reader.trace() if reader else Trace.of(name, [], [], [Stream(name, []).cut_short(0)])
