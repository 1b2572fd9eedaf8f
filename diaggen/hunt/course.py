"""The course of a hunt, from the first run of each program to the verdict."""

from __future__ import annotations

import shlex
import signal
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from diaggen.compare.choice import Outcome, outcome_of
from diaggen.compare.closeness import scale_of
from diaggen.compare.outputs import State
from diaggen.compare.records.comparison import Bars
from diaggen.compare.settings import Settings, Surveyed
from diaggen.compare.verdict import Judgement, Verdict
from diaggen.errors import DiaggenError
from diaggen.flow.graph import Flow
from diaggen.flow.hazards.all import hazards_of
from diaggen.flow.run import Run
from diaggen.hunt.arrays import Stores
from diaggen.hunt.conclusions import agreeing_order, conclude, outputs_among, wanted_outputs
from diaggen.hunt.following import Following, Lead
from diaggen.hunt.matching import matches
from diaggen.hunt.programs import Program, Voice
from diaggen.hunt.search import Found, Search
from diaggen.hunt.sides import Side
from diaggen.report import hazards
from diaggen.report.wording import counted, listed
from diaggen.trace.formats.survey import NOBODY, Survey
from diaggen.trace.model import SIDES

_CENSUS = {"DIAG_SURVEY": "4"}  # millions of events, which are also few enough to record whole
_WHOLE_MEGABYTES = 40


class Hunt:
    def __init__(
        self, programs: Sequence[Program], settings: Settings, voice: Voice, bars: Bars
    ) -> None:
        """One program may stand for both sides."""
        self.programs = programs
        self.paths = [each.folder for each in programs]  # of the traces that were compared last
        self._settings, self._voice, self._bars = settings, voice, bars
        self._census = {each: self._take_census(each) for each in dict.fromkeys(programs)}

    def outcome(self) -> Outcome:
        if found := self._of_whole_runs():
            return found
        for program, surveys in self._census.items():
            if cause := _crash(program, surveys):
                raise DiaggenError(program.trouble(f"fails, in a run too large to record: {cause}"))
            if _has_threads(surveys):
                self._keep_to_one_thread(program)
        return self._of_large_runs()

    def _keep_to_one_thread(self, program: Program) -> None:
        self._voice.tell(f"the {program.name} is now kept to one thread")
        program.is_serial = True
        self._census[program] = self._take_census(program)
        if any(each.has_calls_by_chance for each in self._census[program]):
            raise DiaggenError(
                f"the {program.name} calls one function from several threads, even with "
                "OMP_NUM_THREADS=1, so its calls cannot be paired by their order. Run it on one "
                "thread, name the function that starts the threads, or give it a smaller input"
            )

    def _take_census(self, program: Program) -> list[Survey]:
        """It counts the calls, and surveys the first."""
        surveys = program.run(_CENSUS)
        cause = _crash(program, surveys)
        if not any(len(each.calls) or each.legends for each in surveys):
            mend = "build it with `diaggen cc --auto`, and name a function that it calls"
            failure = cause or (program.status and f"its status is {program.status}")
            what = "records no data flow" + (f", and fails: {failure}" if failure else f": {mend}")
            raise DiaggenError(program.trouble(what))
        if cause or program.status:
            self._voice.warn(
                program.trouble(f"fails: {cause or f'its status is {program.status}'}")
            )
        if any(each.is_cut for each in surveys):
            raise DiaggenError(
                f"what the {program.name} stores in one call takes more than its "
                f"{program.megabytes:,} MB; raise --budget"
            )
        if _has_threads(surveys):  # calls that overlap count as one
            self._voice.tell(f"the {program.name} has several threads")
        elif not cause:
            calls = counted(max(len(each.calls) for each in surveys), "call")
            ranks = f" in each of {len(surveys):,} processes" * (len(surveys) > 1)
            self._voice.tell(f"the {program.name} makes {calls}{ranks}")
        return surveys

    def _sides(self) -> list[Side]:
        named = zip(SIDES, self.programs, self._settings.functions, strict=True)
        sides = [Side(role, each, function, self._census[each]) for role, each, function in named]
        for each in (each for each in sides if not each.call_count):
            raise DiaggenError(
                f"--{each.role} {each.function} names none of the outermost calls of the "
                f"{each.program.name}, which are of {listed(sorted(each.names))}"
            )
        return sides

    def _compared(self, settings: Settings) -> Outcome:
        return outcome_of(list(map(str, self.paths)), settings, self._bars)

    def _for_slices(self, found: Found, following: Following, stores: Stores) -> Settings:
        """With what the survey knows of the whole arrays."""
        scales = {each.ours.name: scale_of(each.ours.field) for each in found.matches}
        return self._settings._replace(
            tolerance=replace(self._settings.tolerance, scales=scales),
            surveyed=Surveyed(
                partial(agreeing_order, found, stores),
                list(following.partners()),
                any(len(each.extra) for each in found.matches),
            ),
        )

    def _of_whole_runs(self) -> Outcome | None:
        """If they are small, there is nothing to narrow."""
        most = 1_000_000 * int(_CENSUS["DIAG_SURVEY"])
        surveys = [each for own in self._census.values() for each in own]
        if any(each.ends["events"].max(initial=0) >= most for each in surveys):
            return None
        for each in self._census:
            if any(survey.is_cut for survey in each.run({}, _WHOLE_MEGABYTES)):
                return None
        self._voice.tell("the runs are small, so all of them is recorded")
        outcome = self._compared(self._settings)
        for program, before in self._census.items() if not outcome.equal else ():
            is_comparable = not _crash(program, before) and not _has_threads(before)
            if is_comparable and not self._repeats(program, before):
                self._tell_of_hazards(program, program.folder)
        return outcome

    def _repeats(self, program: Program, before: list[Survey]) -> bool:
        other = program.elsewhere()
        again = other.run(_CENSUS)
        other.discard()
        if [len(each.calls) for each in again] != [len(each.calls) for each in before]:
            return False
        calls = [each.ends["call"] for each in before]
        found = matches(
            Stores(before).arrays(calls), Stores(again).arrays(calls), self._settings.tolerance
        )
        return not any(len(each.differing) for each in found)

    def _tell_of_hazards(self, program: Program, path: Path) -> None:
        run = Run(Flow.read(str(path)))
        self._voice.warn(
            f"the {program.name} does not repeat itself: it left other values in another run. A "
            "race, memory that nothing stored, or a random seed may do that. `diaggen hazards` "
            f"says:\n{hazards.report(run, hazards_of(run))}".rstrip()
        )

    def _of_large_runs(self) -> Outcome:
        sides = self._sides()
        search = Search(sides, self._census, self._settings.tolerance, self._voice)
        self._census.clear()
        while True:
            found = search.first_wrong() or search.latest
            assert found
            if not found.matches:
                raise DiaggenError(
                    f"the reference leaves nothing in memory in {sides[0].spelt(found.round)}"
                )
            following = self._follow(sides, found)
            stores = Stores([following.surveys[self.programs[0]]])
            outcome = self._compared(self._for_slices(found, following, stores))
            if not isinstance(outcome, Judgement):
                return outcome
            has_a_case = outcome.verdict in (Verdict.DIFFER, Verdict.ROUNDING) or outcome.suspects
            if has_a_case or not found.wrong:
                conclude(outcome, search, found, following, stores)
                return outcome
            _set_aside(search, found, following, outcome, stores)
            self._voice.tell("those elements are not shown to be wrong, so the search goes on")

    def _follow(self, sides: Sequence[Side], found: Found) -> Following:
        following = Following(sides, found, self._voice)
        following.record()
        count = counted(sum(len(each.own) for each in following.leads), "element")
        self._voice.tell(f"recorded what leads to {count} in {sides[0].spelt(found.round)}")
        self.paths = [following.surveys[each].path for each in self.programs]
        megabytes = sum(each.stat().st_size for each in {*self.paths}) >> 20
        if megabytes > _WHOLE_MEGABYTES:
            self._voice.tell(f"that is {megabytes:,} MB, which may take minutes to compare")
        for number, program in enumerate(self.programs):
            if not following.has_repeated(number):
                self._tell_of_hazards(program, self.paths[number])
        return following

    def commands(self, options: Sequence[str]) -> Iterator[str]:
        """Those that repeat its last pass."""
        traces = []
        for program, path in dict(zip(self.programs, self.paths, strict=True)).items():
            is_one_of_several = len(list(program.folder.iterdir())) > 1
            name = f"{program.name}/" if is_one_of_several else f"{program.name}.diag"
            yield program.repeated(name)
            traces.append(name + path.name * (is_one_of_several and path != program.folder))
        yield shlex.join(["diaggen", "diff", *traces, *options])


def _has_threads(surveys: Sequence[Survey]) -> bool:
    return any(each.has_calls_by_chance or (each.values["who"] == NOBODY).any() for each in surveys)


def _crash(program: Program, surveys: Sequence[Survey]) -> str:
    """How it did, if it did. A shell gives a signal's number above 128."""
    if faults := [fault for each in surveys for fault in each.faults]:
        return faults[0]
    if all(each.has_ended for each in surveys):
        return ""
    number = -program.status if program.status < 0 else program.status - 128
    return signal.strsignal(number) or "" if 0 < number < signal.NSIG else "it did not end in order"


def _set_aside(
    search: Search, found: Found, following: Following, judgement: Judgement, stores: Stores
) -> None:
    """The arrays that were followed, whose elements have not turned out to be wrong."""
    outputs = wanted_outputs(judgement, stores)
    in_doubt = outputs_among(judgement, stores, State.UNCHECKED)
    calls = search.sides[0].spelt(found.round)
    for lead in following.leads or [Lead(each, each.wrong[:0]) for each in found.wrong]:
        match, name = lead.match, lead.match.ours.name
        is_recorded = name in stores.names
        if is_recorded and name not in outputs:
            search.work_space.add(name)
        elif (
            is_recorded and len(match.missing) and not len(match.differing) and name not in in_doubt
        ):
            search.with_gaps.add(name)
        elif len(match.wrong):
            search.doubts[name] = (
                f"{len(match.wrong):,} of its elements seem to differ in {calls}, and what was "
                "recorded of them does not bear that out"
            )
        elif following.is_as_left(lead) if len(match.inner_extra) else not search.errors:
            search.extras[name] = len(match.extra)
        else:
            search.doubts[name] = (
                f"in {calls} the candidate stores {counted(len(match.extra), 'element')} of it "
                "that the reference leaves alone"
            )
