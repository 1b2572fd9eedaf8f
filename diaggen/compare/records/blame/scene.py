"""Looks up one run of a statement again: what it stored, what it read, and which run it was."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from diaggen.compare.records.match.statements import Statement, Statements
from diaggen.compare.records.shelf import SHARED, Shelf, bucket_of
from diaggen.trace.model import EVERY, Array, Record, Trace

_POSITION = attrgetter("position")
_ALIKE = 1e-4


class Scene(NamedTuple):
    record: Record
    reads: dict[str, Record]  # the last that was stored in each variable
    run: int  # from 1, at its point and step
    runs: int


def scene_of(shelf: Shelf, statements: Statements, column: tuple[int, int], position: int) -> Scene:
    record = next(
        piece[int(found[0])]
        for piece in _pieces(shelf, column)
        if len(found := np.flatnonzero(piece.position == position))
    )
    statement = Statement.of(record.probe)
    own = statements.all.index(statement)
    variables = np.array([each.variable * _may_feed(each, statement) for each in statements.all])
    stores: dict[str, list[Record]] = {name: [] for name in statement.operands}
    run = runs = 0
    for piece in _pieces(shelf, column):
        piece = piece.where(_is_at(piece, record))
        numbers = statements.of_probe[piece.probe]
        positions = piece.position[(numbers == own) & (piece.step == record.step)]
        run, runs = run + int(np.count_nonzero(positions <= position)), runs + len(positions)
        for name, records in stores.items():
            is_store = (variables == name)[numbers] & (piece.position < position)
            records.extend(piece.records(np.flatnonzero(is_store)[-1:]))
    reads = {name: max(records, key=_POSITION) for name, records in stores.items() if records}
    return Scene(record, reads, run, runs)


def renamed_reads(ours: Scene, theirs: Scene) -> dict[str, str]:
    """The candidate's name for each variable that only the reference reads, judged by its value."""
    spare = [name for name in theirs.reads if name not in ours.reads]
    found = {}
    for name in (name for name in ours.reads if name not in theirs.reads):
        value = ours.reads[name].value
        alike = [n for n in spare if math.isclose(theirs.reads[n].value, value, rel_tol=_ALIKE)]
        if alike:
            found[name] = spare.pop(spare.index(alike[0]))
    return found


def _may_feed(store: Statement, reader: Statement) -> bool:
    """Not if it sets `v.x`, and the reader takes other members."""
    member = store.label.lower().rpartition(".")[2]
    members = re.findall(
        rf"\b{re.escape(store.variable)}(?:\[[^]]*\])*\.(\w+)", reader.text.lower()
    )
    return not store.is_test and (member == store.variable or not members or member in members)


def _pieces(shelf: Shelf, column: tuple[int, int]) -> Iterator[Trace]:
    for bucket in {int(bucket_of(*np.array(column))), SHARED}:
        yield from shelf.pieces(range(bucket, bucket + 1))


def _is_at(trace: Trace, record: Record) -> Array:
    """Which records are of another's rank and point, or stand for that point."""
    fits = (record.point == trace.point.T) | (trace.point.T == EVERY)
    is_at: Array = fits.all(axis=1) & (trace.rank == record.rank)
    return is_at
