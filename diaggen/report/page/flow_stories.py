"""What the page tells of each suspect of a verdict, and the steps that a reader can walk to."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from diaggen.compare.suspect import Suspect
from diaggen.compare.verdict import Judgement
from diaggen.flow.events import real_values, told_apart
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act, Op
from diaggen.report.evidence import Evidence
from diaggen.report.page.lines import Lines
from diaggen.report.page.steps import Operand, Step, mark_what_differs
from diaggen.report.page.stories import Exhibit, Story
from diaggen.trace.model import SIDES

_MOST_STORIES = 30
_MOST_STEPS = 1500  # that a page holds the values of. Beyond them, a value leads to a line
_ENDS_OF_PATH = 12  # steps that are shown at each end of a long one
_LONGEST_STATEMENT = 200_000  # events, with those of other threads between its own
_ENDING = (Act.WRITE, Act.TEST, Act.RETURN, Act.COUNT, Act.CALL, Act.PARAMETER)


class FlowStories:
    def __init__(self, judgement: Judgement, lines: Lines) -> None:
        self._runs, self._lines, self._evidence = judgement.runs, lines, Evidence(judgement)
        self._steps: dict[tuple[int, int], Step] = {}
        self._unlinked: deque[tuple[Operand, int, int]] = deque()  # with its side and its maker
        found = [*judgement.suspects, *judgement.roundings]
        self.stories = list(map(self._story, found[:_MOST_STORIES]))
        self._link()

    @property
    def steps(self) -> list[Step]:
        return list(self._steps.values())

    def _story(self, suspect: Suspect) -> Story:
        own = self._step(1, suspect.event, blamed=suspect.evidence)
        self._lines.at(1, own.site).states.add("differs" if suspect.cause else "suspect")
        exhibits = [Exhibit(SIDES[1], own)]
        if suspect.twin != UNKNOWN and self._runs[0].flow.site(suspect.twin):
            twin = self._step(0, suspect.twin, blamed=suspect.twin)
            self._lines.at(0, twin.site).states.add("differs" if suspect.cause else "suspect")
            self._lines.pair(twin.site, own.site)
            self._tell_results_apart(twin, own, suspect)
            mark_what_differs(twin, own)
            exhibits.insert(0, Exhibit(SIDES[0], twin))
        others = [(each.event, f"This {each.role or 'fits too'}") for each in suspect.also]
        seen = {self._end_of(1, suspect.event)}
        if self._end_of(1, suspect.evidence) not in {self._end_of(1, e) for e, _ in others}:
            others.insert(0, (suspect.evidence, "Its effect shows here"))
        for event, caption in others:
            if (end := self._end_of(1, event)) not in seen:
                seen.add(end)
                exhibits.append(Exhibit(caption, self._step(1, event, blamed=event)))
        title = "Rounding" if suspect.cause else "Suspect"
        remarks = list(filter(None, map(self._evidence.shortened, suspect.remarks)))
        return Story(title, own, suspect.charge, exhibits, remarks, *self._path(suspect))

    def _tell_results_apart(self, twin: Step, own: Step, suspect: Suspect) -> None:
        if twin.result and own.result and twin.result.value == own.result.value:
            ours, theirs = (
                real_values(self._runs[side].events, np.array([self._end_of(side, event)]))[0]
                for side, event in enumerate((suspect.twin, suspect.event))
            )
            if ours != theirs:
                twin.result.value, own.result.value = told_apart(ours, theirs)

    def _path(self, suspect: Suspect) -> tuple[list[Step | int], str]:
        """Of a line that runs many times in a row, it has the first run and the last."""
        output, stores = self._evidence.stores_on_way(suspect) or ("", [])
        own = self._end_of(1, suspect.event)
        stores = [each for each in stores if each != own]
        shown = set()
        for _, run in groupby(range(len(stores)), lambda n: self._runs[1].flow.site(stores[n])):
            first, *later = run
            shown.update([first, *later[-1:]])
        numbers = sorted(shown)
        del numbers[_ENDS_OF_PATH:-_ENDS_OF_PATH]
        path: list[Step | int] = []
        for last, number in pairwise([-1, *numbers]):
            if number > last + 1:
                path.append(number - last - 1)
            path.append(self._shared(1, stores[number]))
        return path, output

    def _link(self) -> None:
        """The nearest first."""
        while self._unlinked:
            operand, side, maker = self._unlinked.popleft()
            if not (site := self._runs[side].flow.site(maker)):
                continue
            if len(self._steps) < _MOST_STEPS or (side, maker) in self._steps:
                operand.maker = self._shared(side, maker).name
            elif line := self._lines.sides[side].get(site):
                operand.anchor = line.anchor

    def _shared(self, side: int, event: int) -> Step:
        """One that any number of links may lead to."""
        if (side, event) not in self._steps:
            step = self._steps[side, event] = self._step(side, event)
            step.name = f"step-{len(self._steps)}"
        return self._steps[side, event]

    def _end_of(self, side: int, event: int) -> int:
        """The last event of the same run of its statement, if that is a read or a part of it."""
        flow = self._runs[side].flow
        if flow.meaning(event).spot.act not in (Act.READ, Act.RESULT, Act.VALUE):
            return event
        calls = flow.events.call[event : event + _LONGEST_STATEMENT]
        for later in (event + np.flatnonzero(calls == calls[0])[:1000]).tolist():
            if flow.meaning(later).passage is not flow.meaning(event).passage:
                break
            if flow.meaning(later).spot.act in _ENDING:
                return int(later)
        return event

    def _step(self, side: int, event: int, blamed: int = UNKNOWN) -> Step:
        flow, last = self._runs[side].flow, self._end_of(side, event)
        site, text, spot = flow.site(event), flow.text(last), flow.meaning(last).spot
        line = self._lines.at(side, site)
        line.statements[text] = None
        step = Step(side, site, line.anchor, text, where=self._where(side, last))
        if spot.act in (*_ENDING, Act.VALUE) and self._evidence.is_number(side, last):
            step.result = self._operand(side, last, spot.code if spot.act is not Act.TEST else "")
            if spot.act is Act.TEST:
                step.result.value = "true" if flow.events.bits[last] else "false"
            elif spot.act is Act.PARAMETER and flow.events.source[last] >= 0:
                self._unlinked.append((step.result, side, int(flow.events.source[last])))
        operands: dict[tuple[str, str], Operand] = {}
        inputs = sorted(self._inputs(side, [last, event]), key=lambda e: flow.events.spot[e[1]])
        for code, own, maker in inputs:
            operand = self._operand(side, own, code)
            operand = operands.setdefault((code, operand.element), operand)
            operand.is_blamed |= own == blamed != last
            if maker >= 0:
                self._unlinked.append((operand, side, maker))
        step.operands = list(operands.values())
        return step

    def _operand(self, side: int, event: int, code: str) -> Operand:
        run = self._runs[side]
        is_element = run.homes.elements.is_access(np.array(event))
        element = run.spelt(event) if is_element else ""
        return Operand(code, run.value(event), element if "[" in element else "")

    def _inputs(self, side: int, events: list[int]) -> Iterator[tuple[str, int, int]]:
        """The code, the event and the maker of each value that some events of a statement take."""
        flow, pending = self._runs[side].flow, list(dict.fromkeys(events))
        for each in pending:
            meaning, operands = flow.meaning(each), flow.events.operands_of(each)
            is_taken = meaning.spot.act is Act.READ or (
                meaning.spot.act is Act.RESULT
                and (flow.events.source[each] >= 0 or flow.events.address[each])
            )
            if is_taken and self._evidence.is_number(side, each):
                yield meaning.spot.code or meaning.spot.label, each, int(flow.events.source[each])
            for term, position in meaning.inputs.items():
                operand = operands[position] if position < len(operands) else UNKNOWN
                if operand == UNKNOWN or operand in pending:
                    continue
                if term.op is not Op.VARIABLE:
                    pending.append(operand)
                elif self._is_shown(
                    side, operand, name := meaning.legend.variables[int(term.text)]
                ):
                    yield name, operand, operand

    def _is_shown(self, side: int, event: int, name: str) -> bool:
        is_type = self._runs[side].flow.meaning(event).spot.act is Act.TYPE
        return name.isidentifier() and not is_type and self._evidence.is_number(side, event)

    def _where(self, side: int, event: int) -> str:
        flow = self._runs[side].flow
        call = flow.events.call[event]
        if call == UNKNOWN or flow.calls.launch[call] == UNKNOWN:
            return ""
        return f"thread {flow.calls.thread[call]} of block {flow.calls.block[call]}"
