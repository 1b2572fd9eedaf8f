"""Says why two values that should be equal are not, by the first rule that fits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from diaggen.compare.case import Case
from diaggen.compare.cones import Contrast
from diaggen.compare.holders import route_of
from diaggen.compare.lockstep import Pair
from diaggen.compare.narrowing import is_settled
from diaggen.compare.rules import branches, constants, elements, formulas, steps, swaps, terms
from diaggen.compare.steering import is_steered_wrongly
from diaggen.compare.suspect import Mention, Suspect
from diaggen.compare.trials import is_all_in
from diaggen.flow.events import IS_REAL, IS_WHOLE, number
from diaggen.flow.operations import MARGIN
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act


def explained(case: Case, pair: Pair, contrast: Contrast, others: Iterator[Contrast]) -> Suspect:
    """`others` are the contrasts of other pairs, which may bear a constant out."""
    doubtful = []
    for each in filter(None, _proofs(case, pair, contrast, others)):
        if each.is_sure:
            if each.kind == "value" and case.flow.meaning(each.event).spot.act is Act.TEST:
                each.kind = "branch"
            is_by_chance = not (case.twins.is_telling[0][pair.ours] or _is_real(case, pair.ours))
            return replace(
                each, is_sure=not is_by_chance and not is_steered_wrongly(case, each.evidence)
            )
        doubtful.append(each)
    guesses = chain(doubtful, filter(None, _guesses(case, pair, contrast)))
    return replace(next(guesses), is_sure=False)


def _is_real(case: Case, ours: int) -> bool:
    kind = case.runs[0].events.kind[case.twins.sides[0].event[ours]]
    return bool(IS_REAL[kind] or not IS_WHOLE[kind] or case.twins.sides[0].op[ours] == MARGIN)


def _proofs(
    case: Case, pair: Pair, contrast: Contrast, others: Iterator[Contrast]
) -> Iterator[Suspect | None]:
    """Each accounts for the whole difference."""
    twins, (ours, theirs) = case.twins, contrast[:2]
    if all(twins.sides[side].is_uniform[pair[side]] for side in (0, 1)):
        yield formulas.by_an_integer(case, contrast)
        yield formulas.by_an_edit(case, contrast)
        yield constants.another_constant(case, pair, contrast.theirs)
    if not ours.roots and not theirs.roots:
        yield branches.overwritten(case, pair)
    if is_settled(twins, 1, pair.theirs):
        if is_settled(twins, 0, pair.ours):
            yield elements.misdelivery(case, pair, set())
        yield steps.left_behind(case, pair)
    yield steps.gone_on(case, pair)
    if not contrast.missing:
        yield terms.misplaced(case, contrast)
    yield formulas.by_an_integer(case, contrast)
    yield formulas.by_an_edit(case, contrast)
    yield branches.other_arm(case, pair)
    yield _exchanged(case, contrast, is_exact=True)
    is_short = bool(contrast.missing) and not contrast.extra
    if is_short:  # a product with a stored zero would look like a step that is dropped
        yield branches.constant_for_data(case, pair, contrast)
    if contrast.missing:
        yield formulas.by_a_drop(case, contrast, pair)
    if is_short and is_all_in(ours, contrast.missing, theirs.value, contrast.slack):
        yield terms.lost(case, contrast, may_guess=False)
        yield terms.lost(case, contrast, may_guess=True)
    is_over = bool(contrast.extra) and not contrast.missing
    if is_over and is_all_in(theirs, contrast.extra, ours.value, contrast.slack):
        yield terms.surplus(case, contrast)
    yield constants.by_a_constant(case, contrast, others)
    if not contrast.missing:
        yield formulas.by_a_drop(case, contrast, pair)
    if not contrast.missing and not contrast.extra:
        yield terms.repeated(case, contrast)
    if is_settled(twins, 1, pair.theirs):
        yield formulas.by_a_statement(case, pair)


def _guesses(case: Case, pair: Pair, contrast: Contrast) -> Iterator[Suspect | None]:
    yield branches.other_branch(case, contrast, pair.via)
    if is_settled(case.twins, 0, pair.ours):
        yield elements.misdelivery(case, pair, set())
    yield _exchanged(case, contrast, is_exact=False)
    if contrast.missing and not contrast.extra:
        yield terms.lost(case, contrast, may_guess=False)
    if not is_settled(case.twins, 1, pair.theirs):
        yield formulas.by_its_slopes(case, contrast)
    if contrast.missing and not contrast.extra:
        yield terms.lost(case, contrast, may_guess=True)
    yield _by_elimination(case, pair)


def _exchanged(case: Case, contrast: Contrast, is_exact: bool) -> Suspect | None:
    swap = swaps.exchanged(contrast, is_exact)
    return swap and elements.misdelivery(case, swap, swaps.verified(case, contrast, swap))


def _by_elimination(case: Case, pair: Pair) -> Suspect:
    """No rule has said why, so it is where the value comes from."""
    ours, theirs = case.twins.sides
    made = int(theirs.event[pair.theirs])
    route = route_of(case, pair.via) if pair.via != UNKNOWN else [made]
    stores = [each for each in route[::-1] if case.flow.meaning(each).spot.act is Act.WRITE]
    mentions = [Mention(int(theirs.event[pair.user]), "takes it")] * (pair.user != UNKNOWN)
    mentions += [Mention(each, "sets it") for each in stores[:1] or route[:1]]
    mentions += [
        line
        for each in stores[:3]
        for line in branches.doubted_tests(case, case.port.course.guards(each))[:2]
    ]
    remark = (
        f"It has {number(theirs.values[pair.theirs])}, where the reference has "
        f"{number(ours.values[pair.ours])}"
    )
    return Suspect.first_of(
        "value",
        "has another value than the reference",
        mentions,
        twin=int(ours.event[pair.ours]),
        remarks=[remark],
    )
