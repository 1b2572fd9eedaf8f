"""Opens the files that diaggen/record.h writes. docs/trace-format.md describes them."""

from __future__ import annotations

from collections.abc import Iterable

from diaggen.errors import DiaggenError
from diaggen.trace.formats import version1, version2
from diaggen.trace.formats.stream import MAGIC, Stream
from diaggen.trace.model import Trace

_NEWEST = 2


def reader_of(stream: Stream) -> version1.Reader | version2.Reader | None:
    """None if the file ends before its version."""
    start = stream.read(len(MAGIC) + 8)
    if len(start) < len(MAGIC) + 8:
        return None
    version = int.from_bytes(start[len(MAGIC) :], "little")
    if version > _NEWEST:
        raise DiaggenError(
            f"{stream.name} is in format version {version}, which is newer than "
            f"this diaggen's version {_NEWEST}; upgrade diaggen"
        )
    if version == 0:
        raise stream.corrupt("there is no format version 0")
    return version1.Reader(stream) if version == 1 else version2.Reader(stream, bytes(start))


def read_binary(name: str, blocks: Iterable[bytes]) -> Trace:
    """A pipe gets another trace each time that the recorder is loaded anew."""
    stream = Stream(name, blocks)
    traces: list[Trace] = []
    while not traces or stream.peek(len(MAGIC)) == MAGIC:
        reader = reader_of(stream)
        traces.append(reader.trace() if reader else Trace.of(name, [], [], [stream.cut_short(0)]))
    return traces[0] if len(traces) == 1 else Trace.joined(name, traces)
