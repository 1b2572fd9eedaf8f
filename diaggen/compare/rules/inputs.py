"""The two sides were given different data."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.inputs import plain_name
from diaggen.compare.suspect import Suspect
from diaggen.flow.events import IS_REAL, number, told_apart
from diaggen.flow.run import Run
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

_SAME = 1e-6  # as a float and a double have one number


def suspects(case: Case) -> Iterator[Suspect]:
    for pair in (each for each in case.inputs if each.differs):
        own, other = pair.own[~pair.is_same], pair.other[~pair.is_same]
        reads = pair.theirs.rows["event"][other]
        matter = np.flatnonzero(case.reaches_wrong[reads] & (case.events.source[reads] == UNKNOWN))
        if len(matter) and (
            pair.theirs.is_start_known or pair.is_same.any() or len(pair.theirs) == 1
        ):
            case.explained[reads] = True
            matter = matter[pair.ours.rows["occasion"][own[matter]] < case.horizon]
            if not len(matter):
                continue
            first = own[matter[0]], other[matter[0]]
            values = told_apart(pair.ours.values[first[0]], pair.theirs.values[first[1]])
            names = (
                field.spelt(field.places[each]) for field, each in zip(pair[:2], first, strict=True)
            )
            remark = "The reference's {} is {}, and the candidate's {} is {}".format(
                *(e for row in zip(names, values, strict=True) for e in row)
            )
            charge = (
                f"reads `{pair.theirs.name}`, which differs from the reference's in {len(own):,} "
                f"of {len(pair.own):,} elements"
            )
            yield Suspect(
                "input",
                charge,
                int(reads[matter[0]]),
                int(pair.ours.rows["event"][first[0]]),
                remarks=[remark],
                count=len(own),
            )
    yield from _other_arguments(case)


def _other_arguments(case: Case) -> Iterator[Suspect]:
    ours, theirs = map(_scalars, case.runs)
    given = case.values_of(np.array(list(theirs.values()), np.int64))
    for name in sorted(ours.keys() & theirs.keys()):
        own, other = (
            case.values_of(np.array([each[name]]), side)[0]
            for side, each in enumerate((ours, theirs))
        )
        is_lone = not np.isclose(given, own, rtol=_SAME, atol=0).any()
        is_exchanged = (
            not np.isclose(other, own, rtol=_SAME, atol=0) and not case.is_verified[theirs[name]]
        )
        if (
            (is_lone or is_exchanged)
            and not case.explained[theirs[name]]
            and case.is_felt(0, np.array([ours[name]]))[0]
        ):
            case.explained[case.events.spot == case.events.spot[theirs[name]]] = True
            remark = f"The reference's is {number(own)}, and the candidate's is {number(other)}"
            yield Suspect(
                "input",
                f"is given another `{name}` than the reference",
                theirs[name],
                ours[name],
                remarks=[remark],
            )


def _scalars(run: Run) -> dict[str, int]:
    """The reals among the first arguments of the outermost functions."""
    events = run.events
    given = np.flatnonzero(run.flow.spots.doing(Act.PARAMETER)[events.spot] & IS_REAL[events.kind])
    given = given[run.occasions.is_outermost[events.call[given]]]
    firsts = given[np.unique(events.spot[given], return_index=True)[1]].tolist()
    return {plain_name(run.flow.meaning(each).spot.label): each for each in firsts}
