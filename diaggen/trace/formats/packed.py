"""Unpacks a compressed file. The library's own readers would drop what follows its last stream."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Protocol

from diaggen.errors import DiaggenError
from diaggen.trace.formats.holes import SHORTEST_RECORD
from diaggen.trace.formats.stream import Stream
from diaggen.trace.model import File

_PIECE = 1 << 20
_LONGEST_START = 16


class _Unpacker(Protocol):
    @property
    def eof(self) -> bool: ...

    @property
    def needs_input(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, max_length: int) -> bytes: ...


class _GzipUnpacker:
    """zlib's, with the interface that the other modules share."""

    def __init__(self) -> None:
        self._inflater = zlib.decompressobj(wbits=zlib.MAX_WBITS + 16)
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        piece = self._inflater.decompress(self._inflater.unconsumed_tail + data, max_length)
        self.eof, self.unused_data = self._inflater.eof, self._inflater.unused_data
        self.needs_input = len(piece) < max_length
        return piece


def _from_library(module: str, name: str) -> _Unpacker:
    unpacker: _Unpacker = getattr(import_module(module), name)()
    return unpacker


# By how a stream starts.
_UNPACKERS: dict[bytes, Callable[[], _Unpacker]] = {
    rb"\x1f\x8b": _GzipUnpacker,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": partial(_from_library, "bz2", "BZ2Decompressor"),
    rb"\xfd7zXZ\0|\x5d\0\0": partial(_from_library, "lzma", "LZMADecompressor"),
    rb"\x28\xb5\x2f\xfd|[P-_]\*M\x18": partial(
        _from_library, "compression.zstd", "ZstdDecompressor"
    ),
}


def unpacked(stream: Stream, file: File) -> Iterator[bytes]:
    """What the file holds, in pieces of any size. A file that is not compressed is as it is."""
    start = next((each for each in _UNPACKERS if _starts_with(stream, each)), None)
    if start is None:
        yield from stream.rest()
        return
    while _starts_with(stream, start):
        try:
            unpacker = _UNPACKERS[start]()
        except ImportError as cause:
            module = "compression.zstd" if cause.name == "compression" else cause.name
            raise DiaggenError(
                f"{file.name} needs a Python with {module}; unpack it first"
            ) from None
        yield from _one_stream(stream, unpacker)
        if not unpacker.eof:
            file.losses.append(f"{file.name} is cut short: its compressed data ends early")
            return
        _skip_padding(stream, file)
    if stream.peek(1):
        file.losses.append(
            f"{file.name}: its compressed data ends at byte {stream.offset:,}, and what follows "
            "was not read; give each part a file of its own"
        )


def _starts_with(stream: Stream, start: bytes) -> bool:
    return re.match(start, stream.peek(_LONGEST_START)) is not None


def _one_stream(stream: Stream, unpacker: _Unpacker) -> Iterator[bytes]:
    """Leaves `stream` just past its end."""
    given = 0  # to the unpacker, which may not need them all
    while not unpacker.eof:
        data = b""
        if unpacker.needs_input:
            stream.read(given)
            data = bytes(stream.peek_some())
            given = len(data)
            if not data:
                return
        yield unpacker.decompress(data, _PIECE)
    stream.read(given - len(unpacker.unused_data))


def _skip_padding(stream: Stream, file: File) -> None:
    start = stream.offset
    while padding := re.match(rb"[\0\r\n]+", stream.peek_some()):
        stream.read(padding.end())
    if (length := stream.offset - start) >= SHORTEST_RECORD:
        file.losses.append(
            f"{file.name}: a hole of {length:,} bytes at byte {start:,} "
            "may have replaced compressed records"
        )
