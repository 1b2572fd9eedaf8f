"""Looks behind a suspect, for a statement that may be to blame though its own values show nothing.

It has no twin, as with a port's index arithmetic; or it stores a right value in a wrong place.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from diaggen.trace.blame.roots import Flow
from diaggen.trace.blame.suspect import Suspect
from diaggen.trace.match.spelling import (
    bare_words,
    has_odd_target,
    is_common,
    is_miscopied,
    model_for,
)
from diaggen.trace.match.twins import Twins

_MOST_FOLLOWED, _MOST_LEADS = 8, 4

# A lead's share of the score of the suspect that is followed. Over 1 puts it before that suspect.
_FEEDER = 0.5
_DROPPED = 0.2
_DROPPED_INPUT = 0.9
_MISCOPIED = 0.9
_GUARD_OF_MISSING = 2.0
_WRONG_TARGET = 2.0
_FAINTEST = 0.16  # that is still shown

# Factors of a feeder's share.
_EACH_STEP = 0.85  # that it is further off
_ODD_ONE_OUT = 6.0  # it is nearly a copy of several statements
_NEAR_COPY = 1.9  # or of one, which may as well be its mirror image
_COMMON = 0.5  # another is just like it, names aside
_PLAIN = 0.6  # it has no arithmetic to get wrong
_VOUCHED_FOR = 0.05  # a statement that agrees uses it too


class _Lead(NamedTuple):
    side: int
    number: int
    reason: str


class Leads:
    def __init__(
        self, twins: Twins, flow: Flow, troubled: Collection[int], inverted: Collection[int]
    ) -> None:
        self._twins = twins
        self._flow = flow
        self._troubled = troubled
        self._inverted = inverted
        self._port = port = twins.sides[1]
        # Pointers are compared only for being null, so a twin does not check them.
        self._is_unchecked = [
            group < 0 or kind == "ptr"
            for group, kind in zip(twins.group_of[1], port.types, strict=True)
        ]
        self._agreeing = [
            number
            for number, group in enumerate(twins.group_of[1])
            if not self._is_unchecked[number] and group not in troubled
        ]

    def behind(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        """A lead that several suspects share gains from each."""
        scores: dict[_Lead, float] = defaultdict(float)
        effects: dict[_Lead, Suspect] = {}
        for suspect in suspects[:_MOST_FOLLOWED]:
            for lead, weight in dict(sorted(self._leads(suspect))).items():  # its greatest
                scores[lead] += weight * suspect.score
                effects.setdefault(lead, suspect)
        best = sorted(scores, key=lambda lead: -scores[lead])[:_MOST_LEADS]
        best = [lead for lead in best if scores[lead] >= _FAINTEST * suspects[0].score]
        return [self._suspect(lead, scores[lead], effects[lead]) for lead in best]

    def unseen(self) -> Iterator[Suspect]:
        """Faults that need make no value differ, so that only the text gives them away."""
        for group, (_, (number, *_)) in enumerate(self._twins.groups):
            own, other = self._twins.leaders(group)
            if self._port.is_result(number) and self._twins.targets.is_odd(own, other):
                yield Suspect("value", own, other, 1, reason="target")
            elif self._is_unchecked[number] and is_miscopied(own, other):
                yield Suspect("value", own, other, 1, reason="miscopied")
        last = len(self._port) - 1
        if (
            not any(self._port.is_real(each.theirs[0]) for each in self._twins.groups)
            and self._port.all[last].is_test
        ):
            yield Suspect("branch", None, self._port.all[last], 1, reason="stops")

    def _suspect(self, lead: _Lead, score: float, effect: Suspect) -> Suspect:
        statement = self._twins.sides[lead.side].all[lead.number]
        found = Suspect("missing", statement, None, score, effect.points, effect.spread + 1)
        if lead.side:
            group = self._twins.group_of[1][lead.number]
            found = found._replace(
                kind="branch" if statement.is_test else "value",
                reference=self._twins.leaders(group)[0] if group >= 0 else None,
                candidate=statement,
                model=model_for(statement, self._port.all) if lead.reason == "feeds" else None,
            )
        return found._replace(reason=lead.reason, effect=effect)

    def _leads(self, suspect: Suspect) -> Iterator[tuple[_Lead, float]]:
        node = suspect.events[0].node
        yield from self._wrong_targets(node)
        yield from self._miscopied(node)
        if suspect.reference and suspect.candidate:
            yield from self._dropped(node)
        if not suspect.candidate:
            return
        number = self._port.all.index(suspect.candidate)
        if suspect.kind == "missing" and suspect.reference:
            guards = [n for n in self._guards(number) if self._is_unchecked[n]]
            # A wrong test would take all that is under it.
            guards = [n for n in guards if self._under(n).isdisjoint(self._agreeing)]
            weights = dict.fromkeys(guards, _GUARD_OF_MISSING) | self._feeders(guards)
        else:
            weights = self._feeders([number])
            # Where it ran as often as its twin, its tests can only have chosen a wrong case.
            if suspect.reference and len(self._twins.nodes[node].theirs) == 1:
                weights |= dict.fromkeys(self._guards(number), 0)
            if (scene := suspect.scenes[0]) and scene.run > 1:
                weights = self._later(number) | weights
        for feeder, weight in weights.items():
            if weight := weight * self._doubt(feeder):
                yield _Lead(1, feeder, "feeds"), weight
                # Of two that nearly mirror each other, either may be the faulty one.
                model = model_for(self._port.all[feeder], self._port.all)
                if model and (mirror := self._port.all.index(model)) in weights:
                    yield _Lead(1, mirror, "feeds"), min(weight, _FEEDER * _NEAR_COPY) * _EACH_STEP

    def _wrong_targets(self, node: int) -> Iterator[tuple[_Lead, float]]:
        twins = self._twins
        for group in sorted(n for n in self._flow.sources[node] if n < len(twins.groups)):
            number = twins.groups[group].theirs[0]
            test = twins.guards.get(number)
            is_crossed = test is not None and twins.group_of[1][test] in self._inverted
            if test is not None and is_crossed and twins.targets.is_disputed(*twins.leaders(group)):
                yield _Lead(1, test, "crossed"), _WRONG_TARGET
            elif group != node and twins.targets.is_odd(*twins.leaders(group)):
                yield _Lead(1, number, "target"), _WRONG_TARGET

    def _miscopied(self, node: int) -> Iterator[tuple[_Lead, float]]:
        """Those just before it whose own error may have stayed within the tolerance."""
        sources = self._flow.sources
        for group in sources[node].union(*(sources[each] for each in sources[node])):
            is_quiet = group < len(self._twins.groups) and group not in self._troubled
            if is_quiet and is_miscopied(*self._twins.leaders(group)):
                yield _Lead(1, self._twins.groups[group].theirs[0], "miscopied"), _MISCOPIED

    def _dropped(self, node: int) -> Iterator[tuple[_Lead, float]]:
        """The reference's earlier statements with no twin that the port may need."""
        ours, group_of = self._twins.sides[0], self._twins.group_of[0]
        number = self._twins.nodes[node].ours[0]
        for earlier, statement in enumerate(ours.all[:number]):
            is_near = statement.function == ours.all[number].function
            if group_of[earlier] >= 0 or not ours.is_real(earlier) or not is_near:
                continue
            kin = [n for n in range(number) if ours.all[n].variable == statement.variable]
            distances = [abs(n - earlier) for n in kin if group_of[n] >= 0]
            if distances and self._twins.node_of[0][earlier] in self._flow.sources[node]:
                yield _Lead(0, earlier, "dropped"), _DROPPED_INPUT
            elif 1 in distances or (len(kin) == 1 and statement.variable in ours.all[number].reads):
                yield _Lead(0, earlier, "dropped"), _DROPPED

    def _guards(self, number: int) -> Iterator[int]:
        while number in self._twins.guards:
            yield (number := self._twins.guards[number])

    def _under(self, test: int) -> set[int]:
        """The statements that it guards, whose values and runs are both checked."""
        twins = self._twins
        under = (n for n in twins.guards if twins.guards[n] == test and not self._is_unchecked[n])
        return {n for n in under if not twins.may_be_uneven(twins.group_of[1][n])}

    def _feeders(self, numbers: Sequence[int]) -> dict[int, float]:
        """The unchecked statements that lead to some others, with less weight the further off."""
        found: dict[int, float] = {}
        weight = _FEEDER
        while numbers:
            near = {each for number in numbers for each in self._inputs(number)}
            numbers = sorted(n for n in near if self._is_unchecked[n] and n not in found)
            found |= dict.fromkeys(numbers, weight)
            weight *= _EACH_STEP
        return found

    def _inputs(self, number: int) -> Iterator[int]:
        """Its test, and the statements whose values may still be in the variables that it reads."""
        guards = list(self._guards(number))
        yield from guards[:1]
        reader = self._port.all[number]
        wanted = reader.reads - {"if"}
        for earlier, statement in reversed(list(enumerate(self._port.all[:number]))):
            is_in_reach = statement.function == reader.function or statement.subscripts
            if statement.variable in wanted and is_in_reach:
                yield earlier
                is_sure = self._twins.guards.get(earlier) in (None, *guards)
                if is_sure and not statement.is_update:
                    wanted -= {statement.variable}

    def _later(self, number: int) -> dict[int, float]:
        """The end of its function, if nothing checks that: it hands over to the next pass."""
        function = self._port.all[number].function
        later = [
            n for n, each in enumerate(self._port.all) if n > number and each.function == function
        ]
        return dict.fromkeys(later, _FEEDER) if all(self._is_unchecked[n] for n in later) else {}

    def _doubt(self, number: int) -> float:
        statement = self._port.all[number]
        if (group := self._twins.group_of[1][number]) >= 0 and self._twins.is_verbatim(group):
            return 0
        if any(self._twins.group_of[1][n] in self._troubled for n in self._guards(number)):
            return 0  # a wrong branch explains why it has no twin
        is_plain = not statement.is_test and set(bare_words(statement)).isdisjoint("+-*/%?")
        doubt = _PLAIN if is_plain else 1
        if has_odd_target(statement, self._port.all):
            doubt = _ODD_ONE_OUT
        elif model := model_for(statement, self._port.all):
            doubt = _ODD_ONE_OUT if is_common(model, self._port.all) else _NEAR_COPY
        elif not is_plain and is_common(statement, self._port.all):
            doubt = _COMMON
        if statement.is_test:
            under = self._under(number)
            return doubt * (_VOUCHED_FOR if under and under.issubset(self._agreeing) else 1)
        return doubt * (_VOUCHED_FOR if number in self._vouched_for else 1)

    @cached_property
    def _vouched_for(self) -> Collection[int]:
        # A test or a constant may agree whatever it is given.
        witnesses = [n for n in self._agreeing if not self._port.all[n].is_test]
        return self._feeders([n for n in witnesses if len(self._port.all[n].names) > 1]).keys()
