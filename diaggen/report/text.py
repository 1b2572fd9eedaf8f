"""The one-screen report of a verdict on the outputs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

import click

from diaggen.compare.outputs import State
from diaggen.compare.suspect import Suspect
from diaggen.compare.verdict import Judgement, Verdict
from diaggen.flow.events import number, told_apart
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act
from diaggen.report.evidence import Evidence, abridged
from diaggen.report.notes import notes
from diaggen.report.summary import Summary, first_of, summaries
from diaggen.report.wording import counted, cut, heading, listed, place_of, readable_value, wrapped
from diaggen.trace.export import aligned, printable
from diaggen.trace.model import SIDES

_CAUSES = {"race": "a race", "stale": "a copy that is not made", "bounds": "a stray access"}
_MOST_OTHERS, _MOST_OPERANDS, _MOST_STEPS, _MOST_NAMED = 4, 8, 6, 3


def report(judgement: Judgement) -> str:
    """With colours, for the caller to strip."""
    evidence, found = Evidence(judgement), [*judgement.suspects, *judgement.roundings]
    shown = found if judgement.settings.lists_all else found[:1]
    sections = [_verdict(judgement), *(_suspect(each, evidence) for each in shown)]
    sections += [_others(found[len(shown) :], evidence), _first_twins(judgement)]
    sections.append(
        click.style("note: ", fg="yellow") + printable(each) for each in notes(judgement)
    )
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def headline(judgement: Judgement) -> str:
    outputs = [each for each in summaries(judgement) if each.size or each.extra]
    wrong = [each for each in outputs if each.wrong or each.extra]
    if judgement.verdict is Verdict.AGREE:
        names = listed([each.name for each in outputs])
        count = counted(sum(each.size for each in outputs), "element")
        return f"The outputs agree: {names}, in {count}."
    if judgement.is_lucky:
        cause = _CAUSES.get(judgement.suspects[0].kind, "memory that nothing stored")
        return f"Nothing differs in this run, but {cause} may change the outputs in another."
    if not wrong:
        return (
            "Nothing is known to differ, but not every output was compared."
            if outputs
            else "No output was compared."
        )
    told = [_how_wrong(each, judgement) for each in wrong[:_MOST_NAMED]]
    told += [f"and {len(wrong) - _MOST_NAMED} more"] * (len(wrong) > _MOST_NAMED)
    right = sum(each.agrees for each in outputs)
    rest = (
        " The other output agrees."
        if right == 1
        else f" The other {right} outputs agree." * bool(right)
    )
    how = " by rounding alone" if judgement.verdict is Verdict.ROUNDING else ""
    return f"The outputs differ{how}: {'; '.join(told)}.{rest}"


def _how_wrong(output: Summary, judgement: Judgement) -> str:
    first = output.first(State.DIFFERS, State.MISSING)
    told = output.name + f" in {output.wrong:,} of {output.size:,} elements" * (output.size > 1)
    if not output.wrong:
        told = (
            f"{output.name} in {counted(output.extra, 'element')} that the reference leaves alone"
        )
    if output.tally:
        return told + f", first in {output.tally.calls}" * bool(output.tally.calls)
    if not first:
        return told
    run = judgement.runs[0]
    number = run.flow.number_of_call(int(first.row["occasion"]))
    return told + f", first in call {number}" * (number > 1 or len(run.occasions) > 1)


def other_inputs(judgement: Judgement) -> Iterator[str]:
    if given := [each for each in judgement.suspects if each.kind == "input"]:
        labels = (judgement.case.flow.meaning(each.event).spot.label for each in given)
        yield f"The two sides were given different inputs: {listed(list(dict.fromkeys(labels)))}."


def not_compared(judgement: Judgement) -> Iterator[str]:
    for each in [each for each in summaries(judgement) if each.reason][:_MOST_OTHERS]:
        count = f"{each.count(State.UNCHECKED):,} of the {each.size:,} elements of "
        count = "some of " if each.tally else count  # a hunt has looked at a few
        yield f"Not compared: {count if each.size > 1 else ''}{each.name}, since {each.reason}"
    for name, reason in judgement.unseen.items():
        yield f"Not compared: {name}, since {reason}"


def _verdict(judgement: Judgement) -> Iterator[str]:
    yield from (heading(printable(each)) for each in other_inputs(judgement))
    colour = {Verdict.AGREE: "green", Verdict.DIFFER: "red"}.get(judgement.verdict, "yellow")
    yield from (click.style(each, fg=colour, bold=True) for each in wrapped(headline(judgement)))
    yield from _crash(judgement)
    if first := first_of(judgement, State.DIFFERS):
        own, other = first.values
        ours, theirs = (number(own), "not set") if other is None else told_apart(own, other)
        yield printable(
            f"  The first is {first.name}: {ours} in the reference, and {theirs} in the candidate"
        )
    outputs = list(summaries(judgement))
    for each in not_compared(judgement):
        yield from wrapped(each, "  ")
    for layout in dict.fromkeys(each.layout for each in outputs if each.layout and not each.reason):
        names = [each.name for each in outputs if each.layout == layout]
        yield from wrapped(
            f"In the candidate, {listed(names)} {'are' if names[1:] else 'is'} {layout}", "  "
        )
    precisions = sorted({each.precision for each in judgement.parts if each.precision is not None})
    if tolerance := judgement.settings.tolerance.with_floors().describe(precisions):
        yield printable(f"  Tolerance: {tolerance}")


def _crash(judgement: Judgement) -> Iterator[str]:
    flow, fault = judgement.runs[1].flow, judgement.runs[1].fault
    if not fault:
        return
    call, evidence = flow.events.call[fault.last], Evidence(judgement)
    who = "The candidate"
    if flow.calls.launch[call] != UNKNOWN:
        who = f"The candidate's thread {flow.calls.thread[call]} of block {flow.calls.block[call]}"
    last = f"{evidence.site(1, fault.last)}, `{cut(evidence.text(1, fault.last), 60)}`"
    yield from wrapped(f"{who} stopped after {last}", "  ")
    if access := fault.access:
        verb = "store" if access.spot.act is Act.WRITE else "read"
        place = f"at {fault.address:#x}" if fault.size else f"counted from {fault.start:#x}"
        element = f"{access.spot.label}[{fault.subscript}], {place}"
        site = os.path.basename(access.passage.site)
        yield from wrapped(f"It was about to {verb} {element}, in {site}", "  ")


def _suspect(suspect: Suspect, evidence: Evidence) -> Iterator[str]:
    title = "Rounding" if suspect.cause else "Suspect"
    yield heading(printable(f"{title}: {evidence.site(1, suspect.event)} {suspect.charge}"))
    lines = [(0, suspect.twin)] * (suspect.twin != UNKNOWN) + [(1, suspect.event)]
    yield from aligned(
        [SIDES[side], evidence.site(side, e), cut(evidence.text(side, e)), evidence.value(side, e)]
        for side, e in lines
    )
    for side, event in [*lines[:-1], (1, suspect.evidence)]:
        if operands := evidence.operands(side, event):
            where = (
                ""
                if event in (suspect.twin, suspect.event)
                else f" at {evidence.site(side, event)}"
            )
            more = [f"and {len(operands) - _MOST_OPERANDS} more"] * (len(operands) > _MOST_OPERANDS)
            yield from wrapped(
                f"The {SIDES[side]} has{where} {', '.join(operands[:_MOST_OPERANDS] + more)}", "  "
            )
    for remark in suspect.remarks:
        yield from wrapped(f"{evidence.shortened(remark)}.", "  ")
    if way := evidence.way(suspect):
        output, sites = way
        left_out = max(len(sites) - _MOST_STEPS, 0)
        steps = list(abridged([*sites[: len(sites) - 1 - left_out], *sites[-1:]]))
        if left_out:
            steps.insert(-1, counted(left_out, "more line"))
        through = (
            f" through {', '.join(steps[:-1])}{' and ' * bool(steps[1:])}{steps[-1]}"
            if steps
            else ""
        )
        yield printable(f"  It reaches {output}{through}.")
    if suspect.also:
        yield "  The evidence also fits"
        rows = [
            [evidence.site(1, each.event), each.role, cut(evidence.text(1, each.event), 70)]
            for each in suspect.also
        ]
        yield from (f"  {each}" for each in aligned(rows))


def _others(suspects: Sequence[Suspect], evidence: Evidence) -> Iterator[str]:
    if suspects:
        yield heading("Other suspects")
    yield from aligned(
        [
            evidence.site(1, e.event),
            cut(e.charge + " (rounding)" * bool(e.cause), 60),
            cut(evidence.text(1, e.event), 50),
        ]
        for e in suspects[:_MOST_OTHERS]
    )
    if len(suspects) > _MOST_OTHERS:
        yield f"  and {len(suspects) - _MOST_OTHERS:,} more, which --all shows"


def _first_twins(judgement: Judgement) -> Iterator[str]:
    """Where two builds first part, whether or not that reaches an output."""
    records = judgement.records
    if records and judgement.settings.tolerance.bitwise and records.tally.first:
        found = records.tally.first.difference
        yield heading(f"The first twins to part, at {place_of(found.candidate, records)}")
        yield from aligned(
            [side, e.probe.site or "", cut(e.probe.statement, 70), readable_value(e)]
            for side, e in zip(SIDES, found, strict=True)
        )
