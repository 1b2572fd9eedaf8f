"""Tries the rules in their order, and lists the suspects."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

import numpy as np

from diaggen.compare.case import Case, number
from diaggen.compare.cones import Contrast
from diaggen.compare.narrowing import Pair, is_settled, narrowed, starting_pairs
from diaggen.compare.rules import (
    absences,
    branches,
    copies,
    crashes,
    elements,
    extents,
    footprints,
    formulas,
    inputs,
    overflows,
    races,
    steps,
    terms,
    unwritten,
)
from diaggen.compare.suspect import MOST_ALSO, Mention, Suspect
from diaggen.flow.events import IS_REAL, IS_WHOLE
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

# These need no twins. Each is often the cause of what a later one would find.
_BY_FACTS = (inputs, overflows, races, copies, unwritten, footprints, crashes, absences, extents)
_ENOUGH = 3  # outputs of one statement that point to one line
_MOST_NODES = 60_000  # in all the cones that are looked into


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
    by_values = merged(case, _on_common_lines(case, list(tried("values", _by_values))))
    return merged(
        case,
        [*found, *sorted(by_values, key=lambda each: (not _is_of_real(case, each), -each.count))],
    )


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
    """Of the lines that fit one output equally well, that is taken which fits the most others."""

    def sites(each: Suspect) -> set[str]:
        return {
            case.flow.site(e)
            for e in (each.event, *(line.event for line in each.also if each.are_equals))
        }

    fits = Counter(site for each in found for site in sites(each))
    for each in (each for each in found if each.are_equals):
        lines = [Mention(each.event, "would do too"), *each.also]
        first, *each.also = sorted(lines, key=lambda line: -fits[case.flow.site(line.event)])
        if first.event != each.event:
            each.event, each.remarks = (
                first.event,
                [first.role.replace("would do too,", "It gives the reference's value")],
            )
    return found


def _by_values(case: Case) -> Iterator[Suspect]:
    ours, theirs = case.twins.sides
    starts = starting_pairs(case, np.r_[theirs.spread(case.explained_nodes()), False])
    narrow = cache(lambda each: narrowed(case.twins, each))
    lines: dict[int, list[str]] = defaultdict(list)
    nodes = 0
    for start in starts:
        own = lines[ours.piece[start.ours]]
        if (len(own) >= _ENOUGH and len(set(own)) == 1) or nodes > _MOST_NODES:
            continue
        pair, contrast = narrow(start)
        nodes += 10 * len(contrast.theirs.inner)
        others = (narrow(each)[1] for each in starts if each != start)
        found = _explained(case, pair, contrast, others) or _by_elimination(case, pair)
        found.output = start.via
        own.append(case.flow.site(found.event))
        yield found


def _explained(
    case: Case, pair: Pair, contrast: Contrast, others: Iterator[Contrast]
) -> Suspect | None:
    twins = case.twins
    is_wanted_sound, is_taken_sound = (is_settled(twins, side, pair[side]) for side in (0, 1))
    if all(twins.sides[side].is_uniform[pair[side]] for side in (0, 1)):
        return (
            formulas.by_an_integer(case, contrast)
            or formulas.by_an_edit(case, contrast)
            or formulas.another_constant(case, pair, contrast.theirs)
        )
    is_missing, is_extra = bool(contrast.missing), bool(contrast.extra)

    def exchanged(is_exact: bool) -> Suspect | None:
        swap = elements.exchanged(contrast, is_exact)
        return swap and elements.misdelivery(case, swap, elements.verified(case, contrast, swap))

    attempts = (
        lambda: is_wanted_sound and is_taken_sound and elements.misdelivery(case, pair, set()),
        lambda: is_taken_sound and steps.left_behind(case, pair),
        lambda: formulas.by_an_integer(case, contrast),
        lambda: formulas.by_an_edit(case, contrast),
        lambda: exchanged(is_exact=True),
        lambda: is_missing and formulas.by_a_drop(case, contrast, pair),
        lambda: is_missing and not is_extra and terms.lost(case, contrast, may_guess=False),
        lambda: is_extra and not is_missing and terms.surplus(case, contrast),
        lambda: formulas.by_a_constant(case, contrast, others),
        lambda: not is_missing and formulas.by_a_drop(case, contrast, pair),
        lambda: terms.repeated(case, contrast),
        lambda: branches.other_branch(case, contrast, pair.via),
        lambda: is_wanted_sound and elements.misdelivery(case, pair, set()),
        lambda: exchanged(is_exact=False),
        lambda: is_missing and not is_extra and terms.lost(case, contrast, may_guess=True),
        lambda: not is_taken_sound and formulas.by_its_slopes(case, contrast),
    )
    return next((found for attempt in attempts if isinstance(found := attempt(), Suspect)), None)


def _by_elimination(case: Case, pair: Pair) -> Suspect:
    """No rule has said why, so it is where the value comes from."""
    ours, theirs = case.twins.sides
    made = int(theirs.event[pair.theirs])
    route = case.route(pair.via) if pair.via != UNKNOWN else [made]
    stores = [each for each in route[::-1] if case.flow.meaning(each).spot.act is Act.WRITE]
    mentions = [Mention(int(theirs.event[pair.user]), "takes it")] * (pair.user != UNKNOWN)
    mentions += [Mention(each, "sets it") for each in stores[:1] or route[:1]]
    mentions += [
        line
        for each in stores[:3]
        for line in branches.doubted_tests(case, case.port.course.guards(each))[:2]
    ]
    remark = f"It has {number(theirs.values[pair.theirs])}, where the reference has {number(ours.values[pair.ours])}"
    return Suspect.first_of(
        "value",
        "has another value than the reference",
        mentions,
        twin=int(ours.event[pair.ours]),
        remarks=[remark],
    )
