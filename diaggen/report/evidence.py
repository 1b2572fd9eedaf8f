"""Spells a suspect's lines, the values that they really had, and the way to the output."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from diaggen.compare.outputs import State
from diaggen.compare.suspect import Suspect
from diaggen.compare.verdict import Judgement
from diaggen.flow.events import HAS_VALUE, IS_POINTER, IS_WORD
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act
from diaggen.report.summary import Wrong
from diaggen.report.wording import short_sites

_LONGEST_WAY = 100_000  # events


class Evidence:
    def __init__(self, judgement: Judgement) -> None:
        self._judgement, self._case, self._runs = judgement, judgement.case, judgement.runs
        self.shortened = short_sites(judgement.catalogues)

    def site(self, side: int, event: int) -> str:
        return self.shortened(self._runs[side].flow.site(event))

    def text(self, side: int, event: int) -> str:
        return self._runs[side].flow.text(event)

    def value(self, side: int, event: int) -> str:
        """Of what its statement stored, if it is that store."""
        run = self._runs[side]
        is_stored = run.flow.meaning(event).spot.act in (Act.WRITE, Act.RETURN, Act.TEST)
        return self._case.value(side, event) if is_stored and self.is_number(side, event) else ""

    def is_number(self, side: int, event: int) -> bool:
        kind = self._runs[side].events.kind[event]
        return bool(HAS_VALUE[kind] and not IS_POINTER[kind] and not IS_WORD[kind])

    def operands(self, side: int, event: int) -> list[str]:
        """Each read and variable of its statement, with its element."""
        flow, pending = self._runs[side].flow, [event]
        found: dict[str, str] = {}
        passage = flow.meaning(event).passage
        for each in pending:
            meaning = flow.meaning(each)
            is_read = meaning.spot.act is Act.READ or (
                meaning.spot.act is Act.RESULT and flow.events.address[each]
            )
            if each == event or (
                meaning.passage is passage
                and not is_read
                and meaning.spot.act not in (Act.WRITE, Act.COUNT)
            ):
                is_access = each == event and meaning.spot.value is None
                operands = flow.place_operands(each) if is_access else flow.value_operands(each)
                pending += [e for e in operands if e != UNKNOWN and e not in pending]
            if (each != event or is_read) and self.is_number(side, each):
                is_named = (
                    is_read
                    or meaning.passage is not passage
                    or meaning.spot.act in (Act.WRITE, Act.COUNT)
                )
                if is_named and meaning.spot.act is not Act.TYPE:
                    found[self._case.spelt(side, each)] = self._case.value(side, each)
        return [f"{name} = {value}" for name, value in found.items()]

    def way(self, suspect: Suspect) -> tuple[str, list[str]] | None:
        """A wrong output that it reaches, and the candidate's lines on the way there."""
        if not (found := self.stores_on_way(suspect)):
            return None
        sites = dict.fromkeys(self.site(1, each) for each in found[1])
        sites.pop(self.site(1, suspect.event), None)
        return found[0], list(sites)

    def stores_on_way(self, suspect: Suspect) -> tuple[str, list[int]] | None:
        towards = self._case.towards_wrong
        start = next(
            (
                e
                for e in (suspect.evidence, suspect.event, suspect.output)
                if e != UNKNOWN and towards[e] != UNKNOWN
            ),
            None,
        )
        if start is None:
            return None
        events = [start]
        while towards[events[-1]] != events[-1] and len(events) < _LONGEST_WAY:
            events.append(int(towards[events[-1]]))
        stores = (
            each
            for each in events
            if self._runs[1].flow.meaning(each).spot.act in (Act.WRITE, Act.RETURN)
        )
        return self._output_of(events[-1]), list(stores)

    def _output_of(self, store: int) -> str:
        for part in (each for each in self._judgement.parts if each.pairing):
            assert part.pairing
            chosen = part.having(State.DIFFERS)
            if len(found := chosen[part.pairing.theirs.rows["event"][part.other[chosen]] == store]):
                return Wrong(part, int(found[0])).name
        return self._case.spelt(1, store)


def abridged(sites: list[str]) -> Iterator[str]:
    """A file's name is given once for the lines that follow."""
    for _, own in groupby(sites, key=lambda site: site.rpartition(":")[0]):
        first, *others = own
        yield from (first, *(each.rpartition(":")[2] for each in others))
