"""What the readers of binary traces share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.trace.model import TYPES, Array

MAGIC = b"\x89DIAG\r\n\x1a"

# For each narrow real: the word that holds it, its shift there, and the real that this gives.
_NARROW = {
    "f16": (np.uint16, 0, np.float16),
    "bf16": (np.uint32, 16, np.float32),
    "f32": (np.uint32, 0, np.float32),
}


class Stream:
    def __init__(self, name: str, blocks: Iterable[bytes]) -> None:
        self.name = name
        self.offset = 0
        self.chunk_start = 0
        self._blocks = iter(blocks)
        self._buffer = memoryview(b"")

    def read(self, size: int) -> memoryview:
        data = self.peek(size)
        self._buffer = self._buffer[size:]
        self.offset += len(data)
        return data

    def peek(self, size: int) -> memoryview:
        while len(self._buffer) < size and (block := next(self._blocks, None)) is not None:
            self._buffer = memoryview(b"".join((self._buffer, block)))
        return self._buffer[:size]

    def peek_some(self) -> memoryview:
        """As many bytes as are at hand, and none only at the end."""
        self.peek(1)
        return self._buffer

    def rest(self) -> Iterator[bytes]:
        while data := self.peek_some():
            yield bytes(self.read(len(data)))

    def corrupt(self, reason: str) -> DiaggenError:
        return DiaggenError(f"{self.name} is corrupt at byte {self.chunk_start:,}: {reason}")

    def cut_short(self, records: int) -> str:
        return (
            f"{self.name} is cut short: it holds {records:,} whole records, "
            "and the program may have made more"
        )


def widened(bits: Array, codes: Array) -> Array:
    """With each narrow real as a float64, which holds it exactly."""
    for name, (word, shift, real) in _NARROW.items():
        chosen = codes == TYPES.index(name)
        if chosen.any():
            part = slice(None) if chosen.all() else chosen
            with np.errstate(invalid="ignore"):  # a signalling NaN
                narrow = (bits[part].astype(word) << shift).view(real)
                bits[part] = narrow.astype(np.float64).view(np.uint64)
    return bits
