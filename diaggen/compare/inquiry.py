"""Tries the rules in their order, and lists the suspects."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.cones import Cone
from diaggen.compare.explanations import explained
from diaggen.compare.lockstep import Pair
from diaggen.compare.narrowing import narrowed
from diaggen.compare.rules import (
    absences,
    buffers,
    copies,
    crashes,
    extents,
    footprints,
    formulas,
    hazards,
    inputs,
    launches,
    overflows,
    partings,
    races,
    shifts,
    skips,
    unwritten,
)
from diaggen.compare.starts import Starts
from diaggen.compare.suspect import MOST_ALSO, Mention, Suspect
from diaggen.flow.events import IS_REAL, IS_WHOLE
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.c.library import PARALLEL_CALL
from diaggen.lang.legend import Act, Role

# These need no twins. Each is often the cause of what a later one would find.
_BY_FACTS: tuple[Callable[[Case], Iterator[Suspect]], ...] = (
    hazards.suspects,
    inputs.suspects,
    launches.suspects,
    overflows.suspects,
    shifts.suspects,
    races.suspects,
    copies.suspects,
    partings.suspects,
    unwritten.suspects,
    footprints.suspects,
    crashes.suspects,
    buffers.suspects,
    absences.suspects,
    extents.suspects,
    skips.suspects,
)
_ENOUGH = 3  # outputs of one statement that point to one line
_MOST_DOWNSTREAM = 6
_MOST_EVENTS_TO_CONFIRM = 200_000  # of a translation, whose suspect the values only add to
_MOST_NODES = 12_000  # in all the cones that are looked into


def suspects(case: Case, failures: list[str]) -> list[Suspect]:
    """A rule that fails on some program must not cost its user the verdict, so it is only noted."""

    def tried(name: str, rule: Callable[[Case], Iterator[Suspect]]) -> Iterator[Suspect]:
        try:
            yield from rule(case)
        except (ArithmeticError, LookupError, ValueError) as cause:
            failures.append(f"{name} ({type(cause).__name__}: {cause})")

    findings = {rule: list(tried(rule.__module__.rpartition(".")[2], rule)) for rule in _BY_FACTS}
    found = [each for own in findings.values() for each in own]
    if findings[partings.suspects] and len(case.events) > _MOST_EVENTS_TO_CONFIRM:
        return merged(case, sorted(_on_common_lines(case, found), key=lambda e: not e.is_sure))
    by_values = _on_common_lines(case, list(tried("values", _by_values)))
    by_values = _ranked(case, by_values)
    if by_values and by_values[0].is_sure:
        site = case.flow.site(by_values[0].event)
        proofs = [e for e in by_values if e.is_sure and case.flow.site(e.event) == site]
        by_values[len(proofs) : len(proofs)] = tried(
            "downstream", lambda case: _downstream(case, proofs)
        )
    found = [*_wrong_indices(case, found, by_values), *_on_common_lines(case, found), *by_values]
    found += tried("first NaN", hazards.first_nans)
    found = list({id(each): each for each in found}.values())
    for each in found:
        each.event = _in_users_code(case, each.event)
    return merged(case, sorted(found, key=lambda each: not each.is_sure) or _last_resort(case))


def _in_users_code(case: Case, event: int) -> int:
    """The loop within a `parallel_for` only does what its caller asked."""
    if not PARALLEL_CALL.fullmatch(case.flow.meaning(event).routine.name):
        return event
    around = (e for e in reversed(case.flow.strands.instances) if e.opening < event < e.closing)
    return next((each.opening for each in around if each.does(Role.CALLS)), event)


def _wrong_indices(case: Case, by_facts: list[Suspect], by_values: list[Suspect]) -> list[Suspect]:
    """A read that races, or finds nothing stored, may do so by its index. Its other runs tell."""
    spots = {case.events.spot[each.shown] for each in by_facts[:1] if each.shown != UNKNOWN}
    proofs = (e for e in by_values if e.is_sure and e.kind == "element" and e.shown != UNKNOWN)
    return [each for each in proofs if case.events.spot[each.shown] in spots][:1]


def _last_resort(case: Case) -> Iterator[Suspect]:
    stores = case.wrong.theirs[case.wrong.theirs != UNKNOWN]
    if len(stores):
        yield Suspect("value", "stores the first wrong output", int(stores.min()), is_sure=False)
    elif len(case.wrong.ours) or not any(each.pairing for each in case.parts):
        last = case.stores[-1] if len(case.stores) else case.end - 1
        lacking = (e.ours.rows["event"][0] for e in case.parts if not e.pairing)
        twin = int(next(chain(case.wrong.ours, lacking), UNKNOWN))
        charge = "is the last store, and an output gets none"
        yield Suspect("missing", charge, int(last), twin, is_sure=False)


def _ranked(case: Case, found: list[Suspect]) -> list[Suspect]:
    """Lines that one change would mend come first, and then the other proofs. Among equals, it is
    the line that the most pairs lead to, and then the earliest."""
    votes = Counter(case.flow.site(each.event) for each in found)

    def rank(each: Suspect) -> tuple[int, ...]:
        is_mended = each.is_sure and each.has_mend
        count = 0 if is_mended else votes[case.flow.site(each.event)]
        doubts = not _is_of_real(case, each), not is_mended, not each.is_sure
        return *doubts, -count, each.time, each.evidence

    ranked = sorted(found, key=rank)
    sites = list(dict.fromkeys(case.flow.site(each.event) for each in ranked))
    return sorted(ranked, key=lambda each: sites.index(case.flow.site(each.event)))


def _is_of_real(case: Case, suspect: Suspect) -> bool:
    """Integers are often equal by chance, so what they say is less sure."""
    kind, is_test = (
        case.events.kind[suspect.output],
        case.flow.meaning(suspect.output).spot.act is Act.TEST,
    )
    return bool(is_test or IS_REAL[kind] or not IS_WHOLE[kind])


def merged(case: Case, found: Iterable[Suspect]) -> list[Suspect]:
    """One for each line."""
    firsts: dict[str, Suspect] = {}
    for each in found:
        first = firsts.setdefault(case.flow.site(each.event), each)
        first.count += each.count * (first is not each)
        if each.has_mend and each.is_sure and not first.remarks:
            first.remarks = each.remarks
        others = {case.flow.site(line.event): line for line in reversed(first.also)}
        first.also = [
            e
            for e in first.also
            if others[case.flow.site(e.event)] is e
            and case.flow.site(e.event) != case.flow.site(first.event)
        ][:MOST_ALSO]
    return list(firsts.values())


def _on_common_lines(case: Case, found: list[Suspect]) -> list[Suspect]:
    """Of the lines that may have caused one finding, that is taken which may have caused the
    most."""

    def lines_of(each: Suspect) -> list[Mention]:
        own = Mention(each.event, each.charge, may_be_the_cause=True)
        return [own, *(line for line in each.also if line.may_be_the_cause)]

    findings = defaultdict(set)
    for each in (each for each in found if each.is_sure):
        for line in lines_of(each):
            findings[case.flow.site(line.event)].add(case.flow.site(each.evidence))
    for each in found:
        best = max(lines_of(each), key=lambda line: len(findings[case.flow.site(line.event)]))
        if best.event != each.event:
            if best.role.startswith(formulas.WOULD_DO):
                each.remarks = [
                    best.role.replace(formulas.WOULD_DO, "It gives the reference's value")
                ]
                each.shown = best.event
            each.also = [lines_of(each)[0], *(line for line in each.also if line is not best)]
            each.event, each.shown = best.event, each.evidence
    return found


def _by_values(case: Case) -> Iterator[Suspect]:
    """Those from the earliest values come first."""
    starts = Starts(case, case.twins.sides[1].spread(case.explained_nodes()))
    pairs = {each[:2]: each for each in (*starts.earliest(), *starts.outputs())}
    return _from_pairs(case, sorted(pairs.values(), key=starts.generation))


def _downstream(case: Case, proofs: list[Suspect]) -> Iterator[Suspect]:
    """Puts the reference's values in where a proof has them, and looks at what is still wrong."""
    pins = {each.start[1]: each.start[0] for each in proofs}
    graph = case.twins.sides[1]
    if np.isin(graph.nodes_of(case.wrong.theirs), list(pins)).all():
        return
    mended = case.with_values(pins)
    roots = [root for node in pins for root in Cone(case.twins, 1, node).roots]
    is_known = np.isin(graph.piece, graph.piece[[*roots, *pins]]) & mended.twins.is_unsound[1]
    is_known = mended.twins.sides[1].spread(is_known | case.explained_nodes())
    starts = Starts(mended, is_known | ~graph.spread(np.isin(np.arange(len(graph)), list(pins))))
    yield from (
        each for each in _from_pairs(mended, starts.earliest()[:_MOST_DOWNSTREAM]) if each.is_sure
    )


def _from_pairs(case: Case, pairs: list[Pair]) -> Iterator[Suspect]:
    pieces = case.twins.sides[0].piece
    narrow = cache(lambda each: narrowed(case.twins, each))
    lines: dict[int, list[str]] = defaultdict(list)
    nodes = 0
    for start in pairs:
        own = lines[pieces[start.ours]]
        if (len(own) >= _ENOUGH and len(set(own)) == 1) or nodes > _MOST_NODES:
            continue
        pair, contrast = narrow(start)
        nodes += len(contrast.theirs.inner) + len(contrast.ours.inner) // 4
        alike = sorted(pairs, key=lambda each: pieces[each.ours] != pieces[start.ours])
        found = explained(case, pair, contrast, (narrow(e)[1] for e in alike if e != start))
        own.append(case.flow.site(found.event))
        yield replace(found, output=start.via, count=1, start=start[:2], time=pair.ours)
