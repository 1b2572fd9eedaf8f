"""A statement reads elements of an input that the reference never does, and misses others."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.holders import is_amiss
from diaggen.compare.mentions import index_lines
from diaggen.compare.suspect import Suspect
from diaggen.flow.events import IS_REAL
from diaggen.flow.tables import UNKNOWN
from diaggen.trace.model import Array


def suspects(case: Case) -> Iterator[Suspect]:
    if not all(each.flow.is_whole for each in case.runs):
        return
    for given in {id(each.theirs): each.theirs for each in case.inputs}.values():
        pairs = [each for each in case.inputs if each.theirs is given]
        paired = np.concatenate([each.other for each in pairs])
        foreign = np.delete(given.rows["event"], paired)
        foreign = foreign[
            case.reaches_wrong[foreign] & ~case.is_verified[foreign] & ~case.explained[foreign]
        ]
        unread = [
            np.delete(each.ours.rows["event"], each.own) for each in pairs if is_amiss(case, given)
        ]
        if not len(foreign) or not any(_matter(case, 0, each).any() for each in unread):
            continue
        foreign = foreign[_matter(case, 1, foreign)]
        for read in case.one_of_each_spot(foreign):
            own = np.flatnonzero(case.events.spot == case.events.spot[read])
            case.explained[own[~case.is_verified[own]]] = True
            remark = (
                f"It takes {case.spelt(1, read)}, which the reference never reads, and leaves out "
                "elements that it does"
            )
            yield Suspect.first_of(
                "element",
                "reads the wrong element",
                index_lines(case, read),
                shown=read,
                remarks=[remark],
                count=len(foreign),
            )


def _matter(case: Case, side: int, reads: Array) -> Array:
    """An integer may matter as a subscript, which no derivative shows."""
    run = case.runs[side]
    if IS_REAL[run.events.kind[reads]].all():
        return case.is_felt(side, reads)
    reaches: Array = run.closure(case.wrong[side])[reads] != UNKNOWN
    return reaches
