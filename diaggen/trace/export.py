"""Records and summaries as text, CSV, JSON Lines and numpy data."""

from __future__ import annotations

import csv
import io
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from diaggen.trace.keys import distinct, in_order, starts_of
from diaggen.trace.model import EVERY, POSITIONS_A_FILE, Array, Probe, Trace, gathered

RECORD_FIELDS = ("record", "label", "value", "i", "j", "k", "type", "site", "step", "rank")
_SUMMARY_FIELDS = ("label", "site", "type", "count", "min", "max", "nan", "inf")
_BLOCK, _SUMMARY_BLOCK = 1 << 14, 1 << 20
_UNUSED = "%.0s"  # takes a field, and writes nothing
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# A spreadsheet would take these for a formula, a number, a date or a truth value.
_NOT_TEXT_IN_A_SHEET = re.compile(r"""[-+=@\s\d.'#]|\(\d+\)$|(?i:true|false)$""")


def printable(text: str) -> str:
    return _CONTROL.sub("?", text)


def json_value(value: object) -> object:
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def aligned(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    table = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*table, fillvalue="")]
    for row in table:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=False) if width)
        yield ("  " + "  ".join(cells)).rstrip()


def record_lines(traces: Iterable[Trace], form: str) -> Iterator[str]:
    """The records, a block of lines at a time."""
    if form == "csv":
        yield ",".join(RECORD_FIELDS) + "\n"
    lines = _Lines(form)
    for trace in traces:
        for start in range(0, len(trace), _BLOCK):
            yield lines.of(trace.take(np.arange(start, min(start + _BLOCK, len(trace)))))


class _Lines:
    """Each probe has a pattern for its lines, so that one `%` formats a whole block."""

    def __init__(self, form: str) -> None:
        self._form = form
        self._patterns: list[str] = []
        self._mark = 0, 0

    def of(self, trace: Trace) -> str:
        pattern_of = {"text": _text_pattern, "csv": _csv_pattern, "jsonl": _json_pattern}[
            self._form
        ]
        self._patterns += map(pattern_of, trace.catalogue.probes[len(self._patterns) :])
        patterns = np.array(self._patterns, object)[trace.probe]
        values = trace.exact_values()
        if self._form == "text":
            self._add_marks(trace, patterns)
            fields = [values, *(_spelt(axis, {EVERY: "*"}) for axis in trace.point)]
        else:
            if self._form == "jsonl":
                strays = np.flatnonzero(~np.isfinite(trace.values))
                values[strays] = [json.dumps(json_value(each)) for each in values[strays]]
            places = (_spelt(field, {}) for field in (*trace.point, trace.step, trace.rank))
            fields = [trace.position % POSITIONS_A_FILE, values, *places]
        return "".join(patterns.tolist()) % tuple(
            np.stack(fields, axis=1, dtype=object).ravel().tolist()
        )

    def _add_marks(self, trace: Trace, patterns: Array) -> None:
        """A `ZAP` line has no step or rank, so a remark says where either changes."""
        if any(file.is_marked for file in trace.catalogue.files):
            marks = np.c_[self._mark, [trace.step, trace.rank]]
            for index in np.flatnonzero(np.diff(marks).any(axis=0)):
                self._mark = int(trace.step[index]), int(trace.rank[index])
                patterns[index] = "# step {}, rank {}\n".format(*self._mark) + patterns[index]


def _spelt(numbers: Array, special: Mapping[int, str]) -> Array:
    """As text. There are few that differ, so each is spelt once."""
    known = distinct(numbers)
    texts = np.array([special.get(each) or str(each) for each in known.tolist()], object)
    return texts[np.searchsorted(known, numbers)]


def _literal(text: str) -> str:
    return text.replace("%", "%%")


def _text_pattern(probe: Probe) -> str:
    start = _literal(printable(f"ZAP {probe.label:>8} ")) + ("%25.17e" if probe.is_real else "%20d")
    if not probe.site:
        return f"{start}{_UNUSED * 3}\n"
    return f"{start} @ i=%s j=%s k=%s {probe.type} {_literal(printable(probe.site))}\n"


def _csv_pattern(probe: Probe) -> str:
    label, site = (text and _literal(str(_cell(text))) for text in (probe.label, probe.site))
    point = ["%s" if site else _UNUSED] * 3
    return _csv_line(["%d", label, "%r", *point, probe.type, site, "%s", "%s"])


def _json_pattern(probe: Probe) -> str:
    label, kind, site = (
        _literal(json.dumps(each)) for each in (probe.label, probe.type, probe.site)
    )
    point = ["%s" if probe.site else f"null{_UNUSED}"] * 3
    cells = zip(RECORD_FIELDS, ["%d", label, "%s", *point, kind, site, "%s", "%s"], strict=True)
    return "{" + ", ".join(f'"{name}": {cell}' for name, cell in cells) + "}\n"


def _csv_line(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue()


def csv_row(cells: Iterable[object]) -> str:
    """In which a spreadsheet takes text for text."""
    return _csv_line(map(_cell, cells))


def summary_lines(traces: Iterable[Trace], form: str) -> Iterator[str]:
    rows = [(p.label, p.site, p.type, *summary) for p, summary in _summaries(traces).items()]
    if form == "csv":
        yield "".join(map(csv_row, (_SUMMARY_FIELDS, *rows)))
    elif form == "jsonl":
        yield "".join(
            json.dumps(dict(zip(_SUMMARY_FIELDS, row, strict=True))) + "\n" for row in rows
        )
    else:
        cells = (
            ["-" if v is None else f"{v:.6e}" if isinstance(v, float) else str(v) for v in row]
            for row in rows
        )
        yield "".join(line[2:] + "\n" for line in aligned([_SUMMARY_FIELDS, *cells]))


class _Summary(NamedTuple):
    records: int = 0
    least: float | None = None  # of the finite values
    greatest: float | None = None
    nans: int = 0
    infinities: int = 0

    def and_also(self, values: Array) -> _Summary:
        finite = values[np.isfinite(values)]
        ends = [finite.min().item(), finite.max().item()] if len(finite) else []
        ends += [self.least, self.greatest] if self.least is not None else []
        nans = int(np.count_nonzero(np.isnan(values)))
        return _Summary(
            self.records + len(values),
            min(ends, default=None),
            max(ends, default=None),
            self.nans + nans,
            self.infinities + len(values) - len(finite) - nans,
        )


def _summaries(traces: Iterable[Trace]) -> dict[Probe, _Summary]:
    """In the order of first appearance."""
    summaries: dict[Probe, _Summary] = defaultdict(_Summary)
    for trace in gathered(traces, _SUMMARY_BLOCK):
        numbers, order = in_order(trace.probe)
        for group in sorted(np.split(order, starts_of(numbers)[1:]), key=lambda each: each[0]):
            probe = trace.catalogue.probes[trace.probe[group[0]]]
            dtype = np.float64 if probe.is_real else np.int64 if probe.is_signed else np.uint64
            summaries[probe] = summaries[probe].and_also(trace.bits[group].view(dtype))
    return summaries


def _cell(value: object) -> object:
    return "'" + value if isinstance(value, str) and _NOT_TEXT_IN_A_SHEET.match(value) else value


def structured_array(trace: Trace) -> Array:
    return structured(record_columns(trace))


def record_columns(trace: Trace) -> dict[str, Array]:
    integer = np.full(len(trace), None, object)
    is_integer = trace.column(lambda probe: not probe.is_real)
    integer[is_integer] = trace.where(is_integer).exact_values()
    return {
        "record": trace.position % POSITIONS_A_FILE,
        "label": trace.column(lambda probe: probe.label, object),
        "value": trace.values,
        "integer": integer,
        **dict(zip("ijk", trace.point, strict=True)),
        "type": trace.column(lambda probe: probe.type, object),
        "site": trace.column(lambda probe: probe.site, object),
        "step": trace.step,
        "rank": trace.rank,
    }


def structured(columns: Mapping[str, Array]) -> Array:
    array = np.empty(
        len(columns["record"]), [(name, column.dtype) for name, column in columns.items()]
    )
    for name, column in columns.items():
        array[name] = column
    return array
