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
    FIRST = "first"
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
    suspects = report.get("suspects", [])
    if not answers:
        is_only_rounding = report.get("rounding") and not suspects
        return Mark.QUIET if report["equal"] or is_only_rounding else Mark.FALSE_ALARM
    if report["equal"]:
        return Mark.WRONG_AGREEMENT
    for mark, places in (Mark.FIRST, len(answers)), (Mark.NEAR, len(answers) + 2):
        named = {line for suspect in suspects[:places] for line in _lines_of(suspect)}
        if all(named & right for right in answers):
            return mark
    return Mark.MISSED


def _lines_of(suspect: Mapping[str, Any]) -> Iterator[Line]:
    for site in filter(None, (suspect["candidate_site"], suspect["reference_site"])):
        file, _, number = site.rpartition(":")
        yield os.path.basename(file), int(number)


def table(scores: Sequence[Score]) -> Iterator[str]:
    yield "| bugs | count | first suspect | in the first three | wrong agreement |"
    yield "| --- | --- | --- | --- | --- |"
    rows = {kind: [kind] for kind in KINDS} | {"all of those": list(KINDS)}
    for title, groups in (rows | {SEVERAL: [SEVERAL], RANDOM: [RANDOM]}).items():
        marks = Counter(each.mark for each in scores if each.group in groups)
        first, near = marks[Mark.FIRST], marks[Mark.FIRST] + marks[Mark.NEAR]
        if count := near + marks[Mark.MISSED] + marks[Mark.WRONG_AGREEMENT]:
            shares = (f"{each} ({each / count:.0%})" for each in (first, near))
            yield f"| {title} | {count} | {' | '.join(shares)} | {marks[Mark.WRONG_AGREEMENT]} |"
    marks = Counter(each.mark for each in scores)
    sound = marks[Mark.QUIET] + marks[Mark.FALSE_ALARM]
    yield f"\nFalse alarms: {marks[Mark.FALSE_ALARM]} of {sound} sound ports."
    yield (
        f"Not scored: {marks[Mark.HARMLESS]} bugs that leave the outputs right, "
        f"and {marks[Mark.UNUSABLE]} that do not build or end."
    )
