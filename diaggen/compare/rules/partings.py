"""In a translation, a wrong value is followed back through twin statements, and through the tests
that let only one of them run, to the line where the two sides first part."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.suspect import Suspect
from diaggen.compare.translation.contrasts import Runs
from diaggen.compare.translation.statements import Statements
from diaggen.compare.translation.steps import Steps
from diaggen.flow.tables import UNKNOWN

_MOST_STARTS = 24
_MOST_STEPS = 4000  # from all of them
_MOST_SIDE_STEPS = 600


def suspects(case: Case) -> Iterator[Suspect]:
    statements = Statements(case)
    if not statements.is_translation:
        return
    steps, starts = Steps(case, statements), _starts(case)
    ends: dict[Runs, Suspect | None] = {}
    found = [replace(e, output=start[1]) for start in starts if (e := _end(steps, start, ends))]
    votes = Counter(case.flow.site(each.event) for each in found)
    yield from sorted(found, key=lambda e: (-votes[case.flow.site(e.event)], e.evidence))
    for start in starts[-1:] if found else ():
        others = (e for e in _on_every_path(steps, start) if case.flow.site(e.event) not in votes)
        yield from (replace(each, output=start[1]) for each in others)


def _starts(case: Case) -> list[Runs]:
    """The first wrong output of each statement, in each thread."""
    is_stored = (case.wrong.ours != UNKNOWN) & (case.wrong.theirs != UNKNOWN)
    ours, theirs = case.wrong.take(is_stored)
    threads = case.flow.of_calls(case.flow.calls.root, theirs).astype(np.int64)
    order = np.argsort(theirs, kind="stable")
    keys = (threads << 32 | case.events.spot[theirs])[order]
    firsts = order[np.sort(np.unique(keys, return_index=True)[1])][:_MOST_STARTS]
    return list(zip(ours[firsts].tolist(), theirs[firsts].tolist(), strict=True))


def _end(steps: Steps, start: Runs, ends: dict[Runs, Suspect | None]) -> Suspect | None:
    """Every path of differing values leads to a cause, so this takes the first that it can."""
    path: list[Runs] = []
    ways = [steps.from_output(start)]
    while ways and len(ends) < _MOST_STEPS:
        step = next(ways[-1], None)
        if found := ends.get(step) if isinstance(step, tuple) else step:
            ends.update(dict.fromkeys(path, found))
            return found
        if not isinstance(step, tuple):
            del ways[-1], path[-1:]
        elif step not in ends:
            ends[step] = None
            path.append(step)
            ways.append(steps.into(step))
    return None


def _on_every_path(steps: Steps, start: Runs) -> Iterator[Suspect]:
    """A second bug hides behind the first. Twins that part on equal operands show one, however the
    walk came to them."""
    ways, seen = [steps.from_output(start)], set[Runs]()
    for way in ways:
        for step in way:
            if isinstance(step, Suspect):
                if step.kind in ("value", "branch") and steps.are_twins(step) and not step.also:
                    yield step
            elif step not in seen and len(seen) < _MOST_SIDE_STEPS:
                seen.add(step)
                ways.append(steps.into(step))
