"""Compares the outputs of two runs, and holds the outcome."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum

from diaggen.compare import inquiry
from diaggen.compare.case import Case
from diaggen.compare.inputs import paired_inputs
from diaggen.compare.outputs import Judge, Part, State, is_status
from diaggen.compare.pairing import Pairer
from diaggen.compare.rules import rounding
from diaggen.compare.suspect import Suspect
from diaggen.flow.run import Run
from diaggen.trace.settings import Settings


class Verdict(str, Enum):
    AGREE = "agree"
    ROUNDING = "rounding"
    DIFFER = "differ"
    UNCHECKED = "unchecked"


class Judgement:
    def __init__(self, runs: Sequence[Run], settings: Settings) -> None:
        self.runs, self.settings = runs, settings
        self.inputs = paired_inputs(*(each.boundary.inputs for each in runs))
        self.parts = self._parts()
        self.suspects: list[Suspect] = []
        self.roundings: list[Suspect] = []
        self.case = Case(runs, self.inputs, self.parts)
        self.verdict = self._verdict()

    def _parts(self) -> list[Part]:
        ours, theirs = (each.boundary.outputs for each in self.runs)
        pairer = Pairer(ours, theirs, self.inputs, dict(self.settings.aliases))
        judge, parts = Judge(self.runs, self.inputs, self.settings.tolerance), []
        for field, pairings in zip(ours, pairer.pairings(), strict=True):
            if pairings or not is_status(self.runs[0], field):
                parts += list(map(judge.paired, pairings)) or [
                    judge.lone(field, pairer.given_as(field))
                ]
        for each in parts:
            judge.mark_extra(each, parts)
        return parts

    def count(self, *states: State) -> int:
        return sum(len(each.having(*states)) for each in self.parts)

    def _verdict(self) -> Verdict:
        is_wrong = self.count(State.DIFFERS, State.MISSING) or any(len(e.extra) for e in self.parts)
        if not is_wrong and not self.count(State.UNCHECKED) and self.count(State.AGREES):
            return Verdict.AGREE
        is_rounding = rounding.is_rounding(self.case)
        if is_rounding.any():
            self.roundings = rounding.suspects(self.case, is_rounding)
        if is_wrong and is_rounding.all() and not len(self.case.extra):
            return Verdict.ROUNDING
        self.suspects = inquiry.suspects(self.case)
        return Verdict.DIFFER if is_wrong else Verdict.UNCHECKED
