"""Weighs the port's unchecked statements that lead to a suspect."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from diaggen.trace.blame.suspect import Suspect
from diaggen.trace.match.spelling import bare_words, has_odd_target, is_common, model_for
from diaggen.trace.match.twins import Twins

# Shares of the suspect's score. Over 1 puts a statement before it.
_FEEDER = 0.5
_GUARD_OF_MISSING = 2.0

# Factors of a feeder's share.
_EACH_STEP = 0.85  # that it is further off
_ODD_ONE_OUT = 6.0  # it is nearly a copy of several statements
_NEAR_COPY = 1.9  # or of one, which may as well be its mirror image
_COMMON = 0.5  # another is just like it, names aside
_PLAIN = 0.6  # it has no arithmetic to get wrong
_VOUCHED_FOR = 0.05  # a statement that agrees uses it too


class Feeders:
    def __init__(self, twins: Twins, troubled: Collection[int]) -> None:
        self._twins = twins
        self._troubled = troubled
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

    def of(self, suspect: Suspect) -> Iterator[tuple[int, float]]:
        """Their numbers and their shares. One may come twice."""
        shares = self._shares(suspect) if suspect.candidate else {}
        for number, share in shares.items():
            if share := share * self._doubt(number):
                yield number, share
                # Of two that nearly mirror each other, either may be the faulty one.
                model = model_for(self._port.all[number], self._port.all)
                if model and (mirror := self._port.all.index(model)) in shares:
                    yield mirror, min(share, _FEEDER * _NEAR_COPY) * _EACH_STEP

    def _shares(self, suspect: Suspect) -> dict[int, float]:
        number = self._port.all.index(suspect.statement)
        if suspect.kind == "missing" and suspect.reference:
            guards = [n for n in self._guards(number) if self._is_unchecked[n]]
            # A wrong test would take all that is under it.
            guards = [n for n in guards if self._under(n).isdisjoint(self._agreeing)]
            return dict.fromkeys(guards, _GUARD_OF_MISSING) | self._feeders(guards)
        shares = self._feeders([number])
        # Where it ran as often as its twin, its tests can only have chosen a wrong case.
        if suspect.reference and len(self._twins.nodes[suspect.events[0].node].theirs) == 1:
            shares |= dict.fromkeys(self._guards(number), 0)
        scene = suspect.scenes[0]
        return self._later(number) | shares if scene and scene.run > 1 else shares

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
