"""One step back from two values that should be equal: to an earlier such pair, or to the fault."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from diaggen.compare.case import Case
from diaggen.compare.holders import input_at
from diaggen.compare.limits import shortfall
from diaggen.compare.mentions import index_lines, limit_lines, test_lines
from diaggen.compare.suspect import SAME_OPERANDS, Mention, Suspect
from diaggen.compare.translation.contrasts import Contrast, Contraster, Runs
from diaggen.compare.translation.counterparts import Counterpart, Counterparts, Fate
from diaggen.compare.translation.operands import operands_of, writer_of
from diaggen.compare.translation.statements import Statements
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

_NEAR = 400  # events
_MOST_WITNESSES = 8
_ABSENT = (Fate.TURNED_AWAY, Fate.NO_TRIP, Fate.NO_TWIN)

Step = Runs | Suspect


class Steps:
    def __init__(self, case: Case, statements: Statements) -> None:
        self._case, self._statements = case, statements
        self._flows = [each.flow for each in case.runs]
        self._pairs = Contraster(case, statements)
        self._counterparts = Counterparts(case.runs, statements)
        self._columns: Mapping[str, int] = {}

    def from_output(self, stores: Runs) -> Iterator[Step]:
        self._columns = self._counterparts.counters(0, stores[0])
        return self._behind(stores, stores)

    def into(self, runs: Runs) -> Iterator[Step]:
        """The operand that was made first comes first, as it is likely the nearest to the fault."""
        contrast = self._pairs.of(runs)
        for operands in sorted(contrast.unequal, key=lambda each: self._pairs.writers(each)[1]):
            yield from self._behind(runs, operands)
        if not contrast.unequal and (found := self._at(runs, contrast)):
            yield found

    def are_twins(self, suspect: Suspect) -> bool:
        return self._pairs.are_twins((suspect.twin, suspect.event))

    def _at(self, runs: Runs, contrast: Contrast) -> Suspect | None:
        """For runs whose common operands are all equal."""
        case, (ours, theirs) = self._case, contrast.lone
        names = self._statements.operands(1, case.events.spot[runs[1]])
        for each in ours:  # a variable that nothing has set has no event
            writer = writer_of(self._flows[0], each)
            if self._pairs.is_lone(0, writer) and self._pairs.name(0, each) in names:
                return self._missing(writer, runs)
        nodes = case.twins.sides[1].nodes_of(np.array(theirs, np.int64))
        if case.twins.is_unsound[1][nodes[nodes != UNKNOWN]].any():
            return None  # the fault may have come by a name that only the candidate has
        if self._flows[0].is_load[ours].any() and case.flow.is_store[contrast.temporaries].any():
            return None  # or by a tile, which should hold what the reference reads
        also = [Mention(each, "has no twin, and goes into it") for each in contrast.temporaries]
        loops = set(self._loops_around(also[0].event) if also else ()) - {
            *self._loops_around(runs[1])
        }
        if contrast.is_short and loops:
            mentions = [*test_lines(case, max(loops))[:1], *also]
            return Suspect.first_of("extent", "loses a term", mentions, twin=runs[0], shown=runs[1])
        if case.flow.meaning(runs[1]).spot.act is Act.TEST:
            return Suspect(
                "branch", "goes the other way, on the same operands", runs[1], runs[0], also
            )
        return Suspect("value", SAME_OPERANDS, runs[1], runs[0], also)

    def _behind(self, readers: Runs, operands: Runs) -> Iterator[Step]:
        """Why two operands differ."""
        writers = self._pairs.writers(operands)
        if writers == (UNKNOWN, UNKNOWN):
            if self._is_of_input(operands[1]):
                yield self._wrong_element(readers, operands[1])
            return
        are_twins = self._pairs.are_twins(writers)
        are_own = [
            writer == UNKNOWN or flow.events.call[writer] == flow.events.call[reader]
            for flow, writer, reader in zip(self._flows, writers, readers, strict=True)
        ]
        if not all(are_own):
            if are_twins and not any(are_own):
                yield writers
            return
        theirs, ours = (self._counterpart(side, writers[side], readers) for side in (0, 1))
        addresses = self._case.events.address
        if theirs.fate is ours.fate is Fate.NO_TWIN:  # each side has its own way to do this
            return
        if are_twins and (theirs.event == writers[1] or theirs.fate is Fate.UNCLEAR):
            yield writers
        elif theirs.fate is Fate.RAN and addresses[theirs.event] != addresses[operands[1]]:
            yield self._elsewhere(readers, operands, (writers[0], theirs.event))
        elif theirs.fate in _ABSENT:
            yield from self._not_run(theirs, writers[0], readers)
        elif theirs.fate is Fate.UNCLEAR and (found := self._passed_over(operands[1], writers)):
            yield found
        elif ours.fate in _ABSENT:
            yield from self._run_in_vain(ours, writers[1], readers)
        elif ours.fate is Fate.RAN and self._case.flow.is_load[operands[1]]:
            yield self._elsewhere(readers, operands, (ours.event, writers[1]))

    def _counterpart(self, side: int, run: int, readers: Runs) -> Counterpart:
        if run == UNKNOWN:
            return Counterpart(Fate.UNCLEAR)
        return self._counterparts.of(side, run, readers, self._columns)

    def _not_run(self, absent: Counterpart, lost: int, readers: Runs) -> Iterator[Step]:
        """The candidate did not make a store that the reference made."""
        if absent.fate is Fate.NO_TWIN:
            yield self._missing(lost, readers)
        elif absent.fate is Fate.NO_TRIP:
            mentions = test_lines(self._case, absent.event)[:2]
            yield Suspect.first_of("extent", "covers too little", mentions, twin=lost)
        elif (test := self._twin_guard(1, absent.event, lost)) == UNKNOWN:
            charge = "has no twin, and keeps a statement from running"
            yield self._misplaced(absent.event, lost) or Suspect(
                "branch", charge, absent.event, lost
            )
        elif not self._pairs.are_equal(test, absent.event):
            yield test, absent.event

    def _misplaced(self, test: int, lost: int) -> Suspect | None:
        """The reference has that test too, but not around this statement."""
        runs = np.flatnonzero(self._case.events.spot == self._pairs.twin_spot(0, lost))
        if self._pairs.twin_spot(1, test) == UNKNOWN or not len(runs):
            return None
        also = [Mention(test, "is that test")]
        return Suspect(
            "branch", "is under a test that its twin is not", int(runs[0]), lost, also, test
        )

    def _passed_over(self, read: int, writers: Runs) -> Suspect | None:
        """The reference stores a whole array at once, and the twin's loops leave an element out."""
        case, since = (
            self._case,
            max(writers[1], self._case.flow.calls.entry[self._case.events.call[read]]),
        )
        twin = UNKNOWN if writers[0] == UNKNOWN else self._pairs.twin_spot(0, writers[0])
        runs = since + np.flatnonzero(case.events.spot[since:read] == twin)
        runs = runs[case.events.call[runs] == case.events.call[read]]
        if not (limit := shortfall(case, runs, case.events.address[[read]].view(np.int64))):
            return None
        mentions = [*limit_lines(case, limit)[:2], Mention(int(runs[0]), "stores the others")]
        return Suspect.first_of(
            "extent", "covers too little", mentions, twin=writers[0], shown=read
        )

    def _run_in_vain(self, absent: Counterpart, run: int, readers: Runs) -> Iterator[Step]:
        """The candidate made a store that the reference did not."""
        if absent.fate is Fate.NO_TWIN:
            yield Suspect("value", "has no twin, and replaces a value", run, readers[0])
        elif absent.fate is Fate.NO_TRIP:
            counter = self._pairs.name(0, absent.event)
            for loop in self._loops_around(run):
                if counter in (self._pairs.name(1, e) for e in operands_of(self._case.flow, loop)):
                    mentions = [*test_lines(self._case, loop)[:2], Mention(run, "runs in vain")]
                    yield Suspect.first_of("extent", "covers too much", mentions, twin=absent.event)
        elif (test := self._twin_guard(0, absent.event, run)) == UNKNOWN:
            yield Suspect("missing", "lacks a test of the reference's", run, absent.event)
        elif not self._pairs.are_equal(absent.event, test):
            yield absent.event, test

    def _twin_guard(self, side: int, test: int, run: int) -> int:
        """That of one side's test, among the tests around a run of the other side's."""
        other, twin = self._case.runs[1 - side], self._pairs.twin_spot(side, test)
        return next((e for e in other.course.guards(run) if other.events.spot[e] == twin), UNKNOWN)

    def _loops_around(self, run: int) -> list[int]:
        guards = self._case.port.course.guards(run)
        return [each for each in guards if self._case.flow.meaning(each).passage.kind == "loop"]

    def _missing(self, lost: int, readers: Runs) -> Suspect:
        """Its place is next to the twin of a statement beside it."""
        flow = self._flows[0]
        near = np.arange(max(lost - _NEAR, 0), min(lost + _NEAR, len(flow.events)))
        near = near[flow.events.call[near] == flow.events.call[lost]]
        paired = [each for each in near.tolist() if not self._pairs.is_lone(0, each)]
        place = flow.meaning(lost).spot.passage
        paired.sort(key=lambda each: abs(flow.meaning(each).spot.passage - place))
        twins = (self._counterpart(0, each, readers) for each in paired)
        beside = next((each.event for each in twins if each.fate is Fate.RAN), None)
        mentions = [Mention(readers[1], "takes the value without it")]
        if beside is not None:
            mentions.insert(0, Mention(beside, ""))
        charge = "is next to the place of a statement that is missing"
        return Suspect.first_of("missing", charge, mentions, twin=lost)

    def _elsewhere(self, readers: Runs, reads: Runs, stores: Runs) -> Step:
        """Twin stores were made, and only one side reads its own."""
        if not self._pairs.are_equal(*stores):
            return stores
        addresses, storing = self._case.events.address, index_lines(self._case, stores[1])
        for_read, for_store = (
            self._places(each, readers, stores) for each in (reads[0], stores[0])
        )
        if for_store[addresses[stores[1]]] < for_read[addresses[reads[1]]]:
            mentions = [*storing[:3], Mention(readers[1], "reads what it should have stored")]
            charge = "stores to the wrong element"
            return Suspect.first_of("element", charge, mentions, twin=stores[0], shown=stores[1])
        found = self._wrong_element(readers, reads[1])
        found.also = [storing[0], *found.also]
        return found

    def _places(self, access: int, readers: Runs, stores: Runs) -> Counter[int]:
        """Where the candidate has an element of the reference's, by the other statements that
        touch it."""
        flow, found = self._flows[0], Counter[int]()
        name, disputed = self._pairs.name(0, access), flow.events.spot[[readers[0], stores[0]]]
        same = np.flatnonzero(flow.events.address == flow.events.address[access])
        same = same[flow.is_load[same] | flow.is_store[same]]
        for each in same[np.argsort(np.abs(same - access))][:_MOST_WITNESSES].tolist():
            runs = range(each, min(each + _NEAR, len(flow.events)))
            run = next((e for e in runs if not self._pairs.is_lone(0, e)), UNKNOWN)
            twin = self._counterpart(0, run, readers)
            if twin.fate is Fate.RAN and flow.events.spot[run] not in disputed:
                touched = twin.event, *operands_of(self._case.flow, twin.event)
                own = [e for e in touched if self._pairs.name(1, e) == name]
                found.update(set(self._case.events.address[own].tolist()))
        return found

    def _wrong_element(self, readers: Runs, read: int) -> Suspect:
        mentions = index_lines(self._case, read)
        charge = "reads the wrong element"
        return Suspect.first_of("element", charge, mentions, twin=readers[0], shown=readers[1])

    def _is_of_input(self, read: int) -> bool:
        flow = self._case.flow
        address = flow.transfers.address_of(np.array([read]))[0] + flow.displacement[read]
        is_element = flow.is_load[read] and flow.place_operands(read)
        return bool(is_element and input_at(self._case, int(address)))
