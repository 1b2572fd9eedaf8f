"""What `diaggen diff` made of one port, and the table of all."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

from yardstick.answers import Line
from yardstick.pairs import KINDS


class Mark(Enum):
    QUIET = "quiet"
    FALSE_ALARM = "false alarm"
    UNCHECKED = "unchecked"
    FIRST = "first"
    ALSO = "first, among its other lines"
    NEAR = "in the first three"
    MISSED = "missed"
    WRONG_AGREEMENT = "wrong agreement"
    # These are no test of `diff`, and count neither way:
    HARMLESS = "leaves the outputs right"
    UNUSABLE = "does not build or end"


class Score(NamedTuple):
    pair: str
    port: str
    group: str  # a row of the table
    mark: Mark


SOUND, SEVERAL, RANDOM = "sound", "several at once", "random"


def mark_of(report: Mapping[str, Any], answers: Sequence[set[Line]]) -> Mark:
    """`answers` has the right lines of each bug. Several count as first if they all lead."""
    suspects = [*report.get("suspects", []), *report.get("rounding", [])]
    if not answers:
        return _mark_of_sound(report)
    if report["equal"]:
        return Mark.WRONG_AGREEMENT
    bugs = len(answers)
    for mark, places in (Mark.FIRST, bugs), (Mark.ALSO, bugs), (Mark.NEAR, bugs + 2):
        named = {line for each in suspects[:places] for line in _lines_of(each, mark)}
        if all(named & right for right in answers):
            return mark
    return Mark.MISSED


def _mark_of_sound(report: Mapping[str, Any]) -> Mark:
    if report["equal"] or (report.get("rounding") and not report["suspects"]):
        return Mark.QUIET
    is_in_doubt = report.get("verdict") == "unchecked" and not report["suspects"]
    return Mark.UNCHECKED if is_in_doubt else Mark.FALSE_ALARM


def _lines_of(suspect: Mapping[str, Any], mark: Mark) -> Iterator[Line]:
    sites = [suspect["candidate_site"], suspect["reference_site"]]
    if mark is not Mark.FIRST:
        sites += (each["site"] for each in suspect.get("also", []))
    for site in filter(None, sites):
        file, _, number = site.rpartition(":")
        yield os.path.basename(file), int(number)


def table(scores: Sequence[Score]) -> Iterator[str]:
    yield (
        "| bugs | count | first suspect | with its other lines | in the first three | wrong "
        "agreement |"
    )
    yield "| --- | --- | --- | --- | --- | --- |"
    rows = {kind: [kind] for kind in KINDS} | {"all of those": list(KINDS)}
    for title, groups in (rows | {SEVERAL: [SEVERAL], RANDOM: [RANDOM]}).items():
        marks = Counter(each.mark for each in scores if each.group in groups)
        first = marks[Mark.FIRST] + marks[Mark.ALSO]
        near = first + marks[Mark.NEAR]
        if count := near + marks[Mark.MISSED] + marks[Mark.WRONG_AGREEMENT]:
            shares = (f"{each} ({each / count:.0%})" for each in (marks[Mark.FIRST], first, near))
            yield f"| {title} | {count} | {' | '.join(shares)} | {marks[Mark.WRONG_AGREEMENT]} |"
    marks = Counter(each.mark for each in scores)
    sound = marks[Mark.QUIET] + marks[Mark.UNCHECKED] + marks[Mark.FALSE_ALARM]
    yield (
        f"\nFalse alarms: {marks[Mark.FALSE_ALARM]} of {sound} sound ports. "
        f"Unchecked: {marks[Mark.UNCHECKED]}."
    )
    yield (
        f"Not scored: {marks[Mark.HARMLESS]} bugs that leave the outputs right, "
        f"and {marks[Mark.UNUSABLE]} that do not build or end."
    )
