"""Records and summaries as text, CSV, JSON Lines and numpy data."""

from __future__ import annotations

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest

import numpy as np

from diaggen.trace.model import Array, Record, Trace, spelt

_RECORD_FIELDS = ("record", "label", "value", "i", "j", "k", "type", "site", "step", "rank")
_SUMMARY_FIELDS = ("label", "site", "type", "count", "min", "max", "nan", "inf")
_BLOCK = 1 << 14
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# A spreadsheet would take these for a formula, a number, a date or a truth value.
_NOT_TEXT_IN_A_SHEET = re.compile(r"""[-+=@\s\d.'#]|\(\d+\)$|(?i:true|false)$""")


def printable(text: str) -> str:
    return _CONTROL.sub("?", text)


def json_value(value: object) -> object:
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def readable_value(record: Record) -> str:
    """With as many digits as tell its type's values apart."""
    if not record.probe.is_real:
        return str(record.value)
    return f"{record.value:.{8 if record.probe.type in ('f16', 'bf16', 'f32') else 16}e}"


def aligned(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    table = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*table, fillvalue="")]
    for row in table:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=False) if width)
        yield ("  " + "  ".join(cells)).rstrip()


def record_lines(trace: Trace, form: str) -> Iterator[str]:
    """The records, a block of lines at a time."""
    blocks = (np.arange(at, min(at + _BLOCK, len(trace))) for at in range(0, len(trace), _BLOCK))
    records = (record for block in blocks for record in trace.records(block))
    if form == "text":
        every_line = _text_lines(records)
        while lines := "".join(islice(every_line, _BLOCK)):
            yield lines
    else:
        rows = (
            (
                number,
                probe.label,
                value,
                *(point or (None,) * 3),
                probe.type,
                probe.site,
                step,
                rank,
            )
            for number, probe, value, point, step, rank in records
        )
        yield from _table(_RECORD_FIELDS, rows, form)


def _text_lines(records: Iterable[Record]) -> Iterator[str]:
    """A `ZAP` line has no step or rank, so a remark says where either changes."""
    current = 0, 0
    for record in records:
        if (record.step, record.rank) != current:
            current = record.step, record.rank
            yield "# step {}, rank {}\n".format(*current)
        yield _zap_line(record)


def _zap_line(record: Record) -> str:
    probe, value, point = record.probe, record.value, record.point
    number = f"{value:25.17e}" if probe.is_real else f"{value:20d}"
    tail = f" @ {spelt(point)} {probe.type} {probe.site}" if point else ""
    return printable(f"ZAP {probe.label:>8} {number}{tail}") + "\n"


def summary_lines(trace: Trace, form: str) -> Iterator[str]:
    rows = _summary(trace)
    if form != "text":
        yield from _table(_SUMMARY_FIELDS, rows, form)
        return
    cells = (
        ["-" if v is None else f"{v:.6e}" if isinstance(v, float) else str(v) for v in row]
        for row in rows
    )
    yield "".join(line[2:] + "\n" for line in aligned([_SUMMARY_FIELDS, *cells]))


def _summary(trace: Trace) -> Iterator[tuple[object, ...]]:
    """A row for each probe, in order of first appearance. Its range is of the finite values."""
    order = np.argsort(trace.probe, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(trace.probe[order])) + 1) if len(order) else []
    for group in sorted(groups, key=lambda indices: int(indices[0])):
        probe, bits = trace.probes[trace.probe[group[0]]], trace.bits[group]
        values = bits.view(
            np.float64 if probe.is_real else np.int64 if probe.is_signed else np.uint64
        )
        finite = values[np.isfinite(values)]
        extremes = (finite.min().item(), finite.max().item()) if len(finite) else (None, None)
        strays = (int(np.isnan(values).sum()), int(np.isinf(values).sum()))
        yield (probe.label, probe.site, probe.type, len(group), *extremes, *strays)


def _table(fields: Sequence[str], rows: Iterator[Sequence[object]], form: str) -> Iterator[str]:
    if form == "csv":
        yield ",".join(fields) + "\n"
    while block := list(islice(rows, _BLOCK)):
        if form == "csv":
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in block)
            yield text.getvalue()
        else:
            objects = (dict(zip(fields, map(json_value, row), strict=True)) for row in block)
            yield "".join(json.dumps(each) + "\n" for each in objects)


def _cell(value: object) -> object:
    return "'" + value if isinstance(value, str) and _NOT_TEXT_IN_A_SHEET.match(value) else value


def structured_array(trace: Trace) -> Array:
    integer = np.full(len(trace), None, object)
    signed = trace.column(lambda probe: probe.is_signed)
    unsigned = ~signed & ~trace.column(lambda probe: probe.is_real)
    integer[signed], integer[unsigned] = trace.bits[signed].view(np.int64), trace.bits[unsigned]
    columns = {
        "record": trace.number,
        "label": trace.column(lambda probe: probe.label, object),
        "value": trace.values,
        "integer": integer,
        **dict(zip("ijk", trace.point, strict=True)),
        "type": trace.column(lambda probe: probe.type, object),
        "site": trace.column(lambda probe: probe.site, object),
        "step": trace.step,
        "rank": trace.rank,
    }
    array = np.empty(len(trace), [(name, column.dtype) for name, column in columns.items()])
    for name, column in columns.items():
        array[name] = column
    return array
