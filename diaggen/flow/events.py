"""All of a trace's events, as columns on disk. An event is known by its number, from 0."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from diaggen.errors import DiaggenError
from diaggen.fields import CODES
from diaggen.flow.tables import UNKNOWN, Column
from diaggen.flow.words import as_values
from diaggen.trace.formats.chunks import PART, PARTS, TYPE
from diaggen.trace.formats.events import BYTES
from diaggen.trace.formats.legends import trace_bits
from diaggen.trace.model import REAL_TYPES, TYPES, Array, Trace

_STRETCH = 1 << 18
_KINDS = np.arange(256)
_PARTS = PART.of(_KINDS)
_LATER_PARTS = [
    *(PARTS.index(each) for each in (".y", ".z", ".w", ".im", ".lo")),
    CODES["PART_NEXT"],
]
# Of each kind:
SIZE = BYTES.take(TYPE.of(_KINDS), mode="clip").astype(np.int64)
TYPE_NAME = [(*TYPES, "", "")[code] for code in TYPE.of(_KINDS)]
IS_WHOLE = _PARTS == 0
IS_LATER_PART = np.isin(_PARTS, _LATER_PARTS)
IS_REAL = np.array([each in REAL_TYPES for each in TYPE_NAME])
IS_WORD = np.isin(_PARTS, (CODES["PART_WORD"], CODES["PART_NEXT"])) & ~IS_REAL
IS_EXTENT = CODES["PART_EXTENT"] == _PARTS
IS_POINTER = np.array([each == "ptr" for each in TYPE_NAME])
HAS_VALUE = ~IS_EXTENT & (CODES["PART_NOTHING"] != _PARTS)

SPACE_SHIFT = CODES["SPACE_SHIFT"]
_COLUMNS = {
    **dict.fromkeys(("probe", "spot", "i", "j", "k", "step", "call", "barriers"), np.int32),
    **dict.fromkeys(("earlier", "source", "rest", "count"), np.int32),
    **dict.fromkeys(("bits", "address"), np.uint64),
    "kind": np.uint8,
    "first": np.int64,
}


class Events:
    probe: Array  # in the catalogue
    spot: Array
    kind: Array
    bits: Array  # as the program had them; or as a record has, if there is no spot
    address: Array
    i: Array
    j: Array
    k: Array
    step: Array
    call: Array
    barriers: Array  # that its thread has passed
    earlier: Array  # the part before it, of a value that has several
    source: Array  # of which it is a copy: a read's writer, a parameter's argument and so on
    rest: Array  # the writer of a read's upper bytes, if its source did not write them all
    first: Array  # of its operands
    count: Array

    def __init__(self) -> None:
        self._columns = {name: Column(dtype) for name, dtype in _COLUMNS.items()}
        self._operands = Column(np.int32)
        self.operands = self._operands.values
        self.extend(**{name: np.empty(0) for name in _COLUMNS})

    def __len__(self) -> int:
        return len(self.spot)

    def extend(self, **columns: Array) -> None:
        for name, values in columns.items():
            setattr(self, name, self._columns[name].extend(values))

    def add_operands(self, operands: Array) -> int:
        """Gives the place of the first."""
        self.operands = self._operands.extend(operands)
        return len(self.operands) - len(operands)

    def add(self, trace: Trace) -> Window:
        """With no links yet."""
        details, start = trace.details, len(self)
        assert details is not None
        if start + len(trace) >= 2**31:
            raise DiaggenError(f"{trace.catalogue.name} has over two billion events; select fewer")
        own = {name: details[name] for name in ("spot", "kind", "address")}
        own["bits"] = np.where(own["spot"] == UNKNOWN, trace.bits, details["bits"])
        links = dict.fromkeys(("earlier", "source", "rest"), np.full(len(trace), UNKNOWN))
        point = dict(zip("ijk", trace.point, strict=True))
        self.extend(probe=trace.probe, step=trace.step, **own, **point, **links)
        return Window(start, self.spot[start:], self.kind[start:], details)

    def mask(self, is_so: Callable[[slice], Array]) -> Array:
        """Asks about a stretch of them at a time, so that no whole column is held in memory."""
        found = np.empty(len(self), bool)
        for start in range(0, len(self), _STRETCH):
            found[start : start + _STRETCH] = is_so(slice(start, start + _STRETCH))
        return found

    def operands_of(self, event: int) -> list[int]:
        first = self.first[event]
        operands: list[int] = self.operands[first : first + self.count[event]].tolist()
        return operands


class Window(NamedTuple):
    """The events that are being linked."""

    start: int
    spot: Array
    kind: Array
    details: Array


def contradicted(writer: Any) -> Any:
    """What a read has for its source if the last traced write there was of another value. It undoes
    itself."""
    return -2 - writer


def have_same_bytes(events: Events, reads: Array, writers: Array, shifts: Array | int = 0) -> Array:
    """Where the two overlap, once each read's address is shifted."""
    read_at, written_at = (events.address[each].view(np.int64) for each in (reads, writers))
    read_at = read_at + shifts
    start = np.maximum(read_at, written_at)
    end = np.minimum(read_at + SIZE[events.kind[reads]], written_at + SIZE[events.kind[writers]])
    overlap = (end - start).clip(0, 8)

    def shared(which: Array, at: Array) -> Array:
        bits = events.bits[which] >> (8 * (start - at).clip(0, 7)).astype(np.uint64)
        kept: Array = bits << (8 * (8 - overlap).clip(0, 7)).astype(np.uint64)
        return kept

    is_same: Array = shared(reads, read_at) == shared(writers, written_at)
    is_same &= (overlap > 0) & (writers != UNKNOWN)
    return is_same


def real_values(events: Events, chosen: Array) -> Array:
    """As float64."""
    kinds, bits = events.kind[chosen], events.bits[chosen]
    wide = trace_bits(bits, kinds)
    is_signed = np.array([each.startswith("i") for each in TYPE_NAME])[kinds]
    values = np.where(
        IS_REAL[kinds], wide.view(np.float64), np.where(is_signed, wide.view(np.int64), wide)
    )
    is_word = IS_WORD[kinds] & ~is_signed
    values[is_word] = as_values(bits[is_word], SIZE[kinds[is_word]])[0]
    return values


def told_apart(ours: float, theirs: float) -> tuple[str, str]:
    """With all their digits, if they would otherwise look alike."""
    short = number(ours), number(theirs)
    return short if short[0] != short[1] else (repr(float(ours)), repr(float(theirs)))


def number(value: float) -> str:
    return f"{value:.0f}" if abs(value) < 2**63 and value == round(value) else f"{value:.7g}"
