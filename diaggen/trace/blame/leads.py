"""Looks behind a suspect, for a statement that may be to blame though its own values show nothing.

It has no twin, as with a port's index arithmetic; or it stores a right value in a wrong place.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from diaggen.trace.blame.feeders import Feeders
from diaggen.trace.blame.roots import Flow
from diaggen.trace.blame.suspect import Suspect
from diaggen.trace.match.results import unsaved_results
from diaggen.trace.match.spelling import bare_words, has_lone_offset, is_miscopied, model_for
from diaggen.trace.match.statements import Statement
from diaggen.trace.match.twins import Twins

_MOST_FOLLOWED, _MOST_LEADS = 8, 4

# A lead's share of the score of the suspect that is followed. Over 1 puts it before that suspect.
_DROPPED = 0.2
_DROPPED_INPUT = 0.9
_MISCOPIED = 0.9
_WRONG_TARGET = 2.0
_FAINTEST = 0.16  # that is still shown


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
        self._port = twins.sides[1]
        self._feeders = Feeders(twins, troubled)

    def behind(self, suspects: Sequence[Suspect]) -> list[Suspect]:
        """A lead that several suspects share gains from each, unless one is of a later pass."""
        scores: dict[_Lead, float] = defaultdict(float)
        effects: dict[_Lead, Suspect] = {}
        for suspect in suspects[:_MOST_FOLLOWED]:
            for lead, weight in dict(sorted(self._leads(suspect))).items():  # its greatest
                is_echo = lead in effects and _run_of(suspect) > _run_of(effects[lead])
                scores[lead] += weight * suspect.score * (not is_echo)
                effects.setdefault(lead, suspect)
        best = sorted(scores, key=lambda lead: -scores[lead])[:_MOST_LEADS]
        best = [lead for lead in best if scores[lead] >= _FAINTEST * suspects[0].score]
        return [self._suspect(lead, scores[lead], effects[lead]) for lead in best]

    def unseen(self) -> Iterator[Suspect]:
        """Faults that need make no value differ, so that only the text gives them away."""
        for group, (_, (number, *_)) in enumerate(self._twins.groups):
            own, other = self._twins.leaders(group)
            if self._port.is_result(number) and self._is_misplaced(own, other):
                yield Suspect("value", own, other, 1, reason="target")
            elif self._port.types[number] == "ptr" and is_miscopied(own, other):
                yield Suspect("value", own, other, 1, reason="miscopied")
        for group in unsaved_results(*self._twins.sides, self._twins.groups):
            yield Suspect("missing", *self._twins.leaders(group), 1, reason="unsaved")
        if not self._twins.groups and len(self._port) and self._port.all[-1].is_test:
            yield Suspect("branch", None, self._port.all[-1], 1, reason="stops")

    def _is_misplaced(self, own: Statement, other: Statement) -> bool:
        is_renamed = other.variable != own.variable and bare_words(own)[1:] == bare_words(other)[1:]
        if is_renamed and any(other.variable in each.names for each in self._twins.sides[0].all):
            return True  # that is no new name, but another of the reference's arrays
        return self._twins.targets.is_odd(own, other) or has_lone_offset(own, other, self._port.all)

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
        for number, share in self._feeders.of(suspect):
            yield _Lead(1, number, "feeds"), share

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


def _run_of(suspect: Suspect) -> int:
    return scene.run if (scene := suspect.scenes[0]) else 0
