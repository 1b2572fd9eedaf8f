"""Opens a trace, whatever form it is in."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain

from diaggen.errors import DiaggenError, file_error
from diaggen.source.text import STDIN_NAME, wide_encoding
from diaggen.trace.formats.binary import read_binary
from diaggen.trace.formats.stream import MAGIC
from diaggen.trace.formats.text import read_text
from diaggen.trace.model import Progress, Trace

_BLOCK = 1 << 20  # its fields still fit the cache


class _NotATrace(DiaggenError):
    pass


def files_of(path: str) -> list[str]:
    """A folder's files, with rank 2 before rank 10; or just `path`."""
    if not os.path.isdir(path):
        return [path]
    try:
        names = [name for name in os.listdir(path) if not name.startswith(".")]
    except OSError as cause:
        raise file_error("read", path, cause) from None
    names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    return list(filter(os.path.isfile, (os.path.join(path, name) for name in names)))


def load(path: str, progress: Progress = lambda _: None) -> Trace:
    """`progress` is told of each so many bytes of the files read."""
    if not os.path.isdir(path):
        return _load_file(path, progress)
    traces = []
    for file in files_of(path):
        try:
            traces.append(_load_file(file, progress))
        except _NotATrace:
            if ".diag" in os.path.basename(file):
                raise
    whole = Trace.joined(path, traces)
    launches = {trace.launch: trace.name for trace in traces if trace.launch is not None}
    if len(launches) > 1:
        first, second, *_ = launches.values()
        whole.losses.append(f"{path} mixes the traces of different runs: {first} and {second}")
    return whole


def _load_file(path: str, progress: Progress) -> Trace:
    name = STDIN_NAME if path == "-" else path
    losses: list[str] = []
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            assert isinstance(file, io.BufferedReader)
            blocks = _blocks(name, file, progress, losses)
            trace = _read(name, next(blocks, b""), blocks)
    except (zlib.error, gzip.BadGzipFile, UnicodeDecodeError) as cause:
        raise DiaggenError(f"{name} is corrupt: {cause}") from None
    except OSError as cause:
        raise file_error("read", name, cause) from None
    trace.losses.extend(losses)
    return trace


def _read(name: str, first: bytes, rest: Iterable[bytes]) -> Trace:
    blocks: Iterable[bytes] = chain([first], rest)
    if first.startswith(MAGIC) or (MAGIC.startswith(first) and (first or name.endswith(".diag"))):
        return read_binary(name, blocks)
    if encoding := wide_encoding(first):  # as a shell on Windows redirects
        blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding))
    trace = read_text(name, blocks)
    if not len(trace) and not encoding and b"\0" in first:
        raise _NotATrace(f"{name} is corrupt, or no trace: it is binary, with no trace's header")
    return trace


def _blocks(
    name: str, file: io.BufferedReader, progress: Progress, losses: list[str]
) -> Iterator[bytes]:
    stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    told, ended = 0, False
    while not ended:
        pieces, size = [], 0
        try:
            while size < _BLOCK and (piece := stream.read1(_BLOCK)):
                pieces.append(piece)
                size += len(piece)
            ended = size < _BLOCK
        except EOFError:
            losses.append(f"{name} is cut short: its compressed data ends early")
            ended = True
        if file.seekable():
            progress(file.tell() - told)
            told = file.tell()
        yield b"".join(pieces)
