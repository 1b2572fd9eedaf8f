"""Every event of a trace as a record, with what the flow says of it, for `show --all`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from diaggen.flow.calls import column_of, sides_of
from diaggen.flow.elements import Elements, Start
from diaggen.flow.events import HAS_VALUE, SPACE_SHIFT
from diaggen.flow.graph import Bytes, Flow
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import PROBE_KIND, Act
from diaggen.trace.export import (
    RECORD_FIELDS,
    csv_row,
    json_value,
    printable,
    record_columns,
    structured,
)
from diaggen.trace.formats.legends import trace_bits
from diaggen.trace.model import POSITIONS_A_FILE, Array, Trace, spelt

_BLOCK = 1 << 14
_ADDED_FIELDS = (
    *("kind", "array", "element", "start", "address", "source", "operands", "code", "opaque"),
    *("function", "call", "launch", "shape", "block", "thread", "barriers"),
)
_FIELDS = (*RECORD_FIELDS, *_ADDED_FIELDS)
_SHOWN_BY_LABEL = ("write", "call", "barrier", "launch")
_NUMBERS_OR_NONE = ("source", "call", "launch", "block", "thread")  # -1 in an array


class Records:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._elements = Elements(flow)
        stretches = np.array(flow.stretches, np.int64).reshape(-1, 3)
        self._starts, self._positions, self._ranks = stretches.T

    def pieces(self, with_marks: bool = True) -> Iterator[Trace]:
        """A mark is an event with no value, such as a call's entry."""
        events = self._flow.events
        for start in range(0, len(events), _BLOCK):
            chosen = np.arange(start, min(start + _BLOCK, len(events)))
            has_value = HAS_VALUE[events.kind[chosen]]
            describes = self._flow.spots.doing(Act.ARRAY, Act.TYPE)[events.spot[chosen]]
            chosen = chosen[np.where(has_value, ~describes, with_marks)]
            bits = events.bits[chosen]
            is_raw = events.spot[chosen] != UNKNOWN
            bits[is_raw] = trace_bits(bits[is_raw], events.kind[chosen[is_raw]])
            point = np.array([axis[chosen] for axis in (events.i, events.j, events.k)])
            when = self._position_of(chosen), events.step[chosen], self._ranks[self._within(chosen)]
            yield Trace(self._flow.catalogue, events.probe[chosen], point, bits, *when)

    def _within(self, events: Array) -> Array:
        return np.searchsorted(self._starts, events, "right") - 1

    def _position_of(self, events: Array) -> Array:
        offsets: Array = (self._positions - self._starts)[self._within(events)]
        return offsets + events

    def _events_of(self, trace: Trace) -> Array:
        within = np.searchsorted(self._positions, trace.position, "right") - 1
        events: Array = trace.position - (self._positions - self._starts)[within]
        return events

    def array(self) -> Array:
        return structured(self._columns(Trace.joined(self._flow.catalogue, self.pieces())))

    def lines(self, traces: Iterable[Trace], form: str) -> Iterator[str]:
        """Of some of the pieces' records, a block of lines at a time."""
        line_of = {"text": _text_line, "csv": _csv_line, "jsonl": _json_line}[form]
        if form == "csv":
            yield csv_row(_FIELDS)
        for trace in traces:
            yield "".join(map(line_of, self._rows(trace)))

    def _rows(self, trace: Trace) -> Iterator[dict[str, Any]]:
        columns = self._columns(trace)
        for cells in zip(*(each.tolist() for each in columns.values()), strict=True):
            row = dict(zip(columns, cells, strict=True))
            if row["integer"] is not None or not row["type"]:
                row["value"] = row["integer"]
            absent = [name for name in _NUMBERS_OR_NONE if row[name] == UNKNOWN]
            absent += "ijk" * (row["site"] is None)
            row["address"] = f"{row['address']:#x}" if row["address"] else None
            yield {name: None if name in absent else row[name] for name in _FIELDS}

    def _columns(self, trace: Trace) -> dict[str, Array]:
        flow, chosen = self._flow, self._events_of(trace)
        spots = flow.events.spot[chosen]
        is_mark = ~HAS_VALUE[flow.events.kind[chosen]] | flow.spots.doing(Act.LAUNCH)[spots]
        columns = record_columns(trace)
        columns["value"] = np.where(is_mark, np.nan, columns["value"])
        columns["integer"][is_mark] = columns["type"][is_mark] = None
        added = self._places(chosen) | self._makers(chosen)
        kinds = flow.spots.column("act", lambda each: each.spot.act.value, object)[spots]
        kinds[(kinds == Act.RESULT) & (added["address"] != 0)] = Act.READ.value
        is_placed = flow.spots.column("placed", lambda each: each.passage.kind == PROBE_KIND)[spots]
        added |= {
            "kind": np.where((spots == UNKNOWN) | is_placed, PROBE_KIND, kinds),
            "source": self._sources(chosen),
            "operands": _objects(map(self._operands, chosen.tolist())),
            "code": flow.spots.column("code", lambda each: each.spot.code or None, object)[spots],
            "opaque": flow.spots.column("opaque", lambda each: each.passage.is_opaque)[spots],
            "function": trace.column(lambda probe: probe.function or None, object),
            "shape": _objects(map(self._shape, chosen.tolist(), added["launch"].tolist())),
        }
        return columns | {name: added[name] for name in _ADDED_FIELDS}

    def _places(self, chosen: Array) -> dict[str, Array]:
        events = self._flow.events
        columns = {
            name: np.full(len(chosen), None, object) for name in ("array", "element", "start")
        }
        for index in np.flatnonzero(self._elements.is_access(chosen)).tolist():
            array, offset, start = self._elements.of(chosen[index])
            columns["array"][index], columns["element"][index] = array, offset
            columns["start"][index] = start.value
        is_entry = self._flow.spots.doing(Act.ENTER)[events.spot[chosen]]
        return columns | {
            "address": events.address[chosen] % np.uint64(1 << SPACE_SHIFT) * ~is_entry
        }

    def _numbers(self, events: Array) -> Array:
        return np.where(events == UNKNOWN, UNKNOWN, self._position_of(events) % POSITIONS_A_FILE)

    def _operands(self, event: int) -> tuple[int, ...]:
        flow = self._flow
        known = (each for each in flow.value_operands(event) if each != UNKNOWN)
        values = [each for each in known if flow.meaning(each).spot.act is not Act.TYPE]
        return tuple(self._numbers(np.array(values)).tolist()) if values else ()

    def _sources(self, chosen: Array) -> Array:
        """The record that each read, parameter or result got its value from."""
        flow = self._flow
        is_copy = flow.spots.doing(Act.READ, Act.PARAMETER, Act.RESULT)[flow.events.spot[chosen]]
        is_copy &= flow.events.source[chosen] >= 0
        sources = np.full(len(chosen), UNKNOWN)
        for index in np.flatnonzero(is_copy).tolist():
            copied = flow.copied(Bytes(chosen[index]))
            sources[index] = copied.event if copied else UNKNOWN
        return self._numbers(sources)

    def _makers(self, chosen: Array) -> dict[str, Array]:
        calls, facts = self._flow.events.call[chosen], self._flow.calls
        columns = {"call": calls, "barriers": self._flow.events.barriers[chosen]}
        for name in "launch", "block", "thread":
            columns[name] = np.full(len(calls), UNKNOWN)
            columns[name][calls >= 0] = column_of(getattr(facts, name), calls[calls >= 0])
        columns["block"][columns["launch"] == UNKNOWN] = UNKNOWN
        return columns

    def _shape(self, event: int, number: int) -> str | None:
        act = self._flow.meaning(event).spot.act
        if act is Act.LAUNCH:
            return str(sides_of(int(self._flow.events.bits[event])))
        if act is not Act.ENTER or number == UNKNOWN:
            return None
        launch = self._flow.calls.launches[number]
        return f"<<<{launch.grid}, {launch.block}>>>"


def _objects(values: Iterable[object]) -> Array:
    return np.fromiter(values, object)


def _csv_line(row: dict[str, Any]) -> str:
    return csv_row((row | {"operands": " ".join(map(str, row["operands"])) or None}).values())


def _json_line(row: dict[str, Any]) -> str:
    return json.dumps(row | {"value": json_value(row["value"])}) + "\n"


def _text_line(row: dict[str, Any]) -> str:
    """No `ZAP` line, since a reader of those would take all these for results."""
    what = row["label"] if row["kind"] in _SHOWN_BY_LABEL else row["code"] or row["label"]
    if row["array"] and (row["element"] or row["start"] != Start.OWN):
        what = f"{row['array']}[{'~' * (row['start'] == Start.GUESSED)}{row['element']}]"
    what += f" = {row['value']!r}" * bool(row["type"]) + f" {row['shape']}" * bool(row["shape"])
    if origins := [row["source"]] if row["source"] else row["operands"]:
        what += f" from {' '.join(map(str, origins))}"
    where = [row["site"], spelt((row["i"], row["j"], row["k"]))] if row["site"] else []
    names = ("call", "launch", "block", "thread", "barriers")
    shown = names if row["launch"] is not None else ("call", "thread")
    where += (f"{name}={row[name]}" for name in shown if row[name] is not None)
    where += ["opaque"] * row["opaque"]
    return printable(f"{row['record']:>7} {row['kind']:<9} {what:<40} {' '.join(where)}") + "\n"
