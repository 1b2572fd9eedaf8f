"""Tries the rules in their order, and lists the suspects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from diaggen.compare.case import Case
from diaggen.compare.explanations import explained
from diaggen.compare.narrowing import narrowed
from diaggen.compare.rules import (
    absences,
    copies,
    crashes,
    extents,
    footprints,
    formulas,
    inputs,
    overflows,
    races,
    unwritten,
)
from diaggen.compare.starts import Starts
from diaggen.compare.suspect import MOST_ALSO, Mention, Suspect
from diaggen.flow.events import IS_REAL, IS_WHOLE

# These need no twins. Each is often the cause of what a later one would find.
_BY_FACTS = (inputs, overflows, races, copies, unwritten, footprints, crashes, absences, extents)
_ENOUGH = 3  # outputs of one statement that point to one line
_MOST_NODES = 6000  # in all the cones that are looked into


def suspects(case: Case, failures: list[str]) -> list[Suspect]:
    """A rule that fails on some program must not cost its user the verdict, so it is only noted."""

    def tried(name: str, rule: Callable[[Case], Iterator[Suspect]]) -> Iterator[Suspect]:
        try:
            yield from rule(case)
        except (ArithmeticError, LookupError, ValueError) as cause:
            failures.append(f"{name} ({type(cause).__name__}: {cause})")

    found = [
        e for rule in _BY_FACTS for e in tried(rule.__name__.rpartition(".")[2], rule.suspects)
    ]
    by_values = _on_common_lines(case, list(tried("values", _by_values)))
    found = _on_common_lines(case, found)
    proofs = merged(case, sorted((e for e in by_values if e.is_sure), key=lambda e: e.time))
    proofs.sort(key=lambda each: (not _is_of_real(case, each), -min(each.count, _ENOUGH)))
    guesses = [each for each in by_values if not each.is_sure]
    guesses.sort(key=lambda each: not _is_of_real(case, each))
    return merged(case, sorted([*found, *proofs, *guesses], key=lambda each: not each.is_sure))


def _is_of_real(case: Case, suspect: Suspect) -> bool:
    """Integers are often equal by chance, so what they say is less sure."""
    return not IS_WHOLE[case.events.kind[suspect.output]] or bool(
        IS_REAL[case.events.kind[suspect.output]]
    )


def merged(case: Case, found: Iterable[Suspect]) -> list[Suspect]:
    """One for each line."""
    firsts: dict[str, Suspect] = {}
    for each in found:
        first = firsts.setdefault(case.flow.site(each.event), each)
        first.count += each.count * (first is not each)
        others = {case.flow.site(line.event): line for line in reversed(first.also)}
        first.also = [
            e
            for e in first.also
            if others[case.flow.site(e.event)] is e
            and case.flow.site(e.event) != case.flow.site(first.event)
        ][:MOST_ALSO]
    return list(firsts.values())


def _on_common_lines(case: Case, found: list[Suspect]) -> list[Suspect]:
    """Of the lines that may have caused one finding, that is taken which may have caused the most."""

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
    ours, theirs = case.twins.sides
    starts = Starts(case, theirs.spread(case.explained_nodes()))
    pairs = list({each[:2]: each for each in (*starts.earliest(), *starts.outputs())}.values())
    pairs.sort(key=starts.generation)
    narrow = cache(lambda each: narrowed(case.twins, each))
    lines: dict[int, list[str]] = defaultdict(list)
    nodes = 0
    for start in pairs:
        own = lines[ours.piece[start.ours]]
        if (len(own) >= _ENOUGH and len(set(own)) == 1) or nodes > _MOST_NODES:
            continue
        pair, contrast = narrow(start)
        nodes += len(contrast.theirs.inner)
        alike = sorted(pairs, key=lambda each: ours.piece[each.ours] != ours.piece[start.ours])
        found = explained(case, pair, contrast, (narrow(e)[1] for e in alike if e != start))
        found.output, found.count, found.time = start.via, 1, pair.ours
        own.append(case.flow.site(found.event))
        yield found
