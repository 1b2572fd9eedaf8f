"""Parses each whole function that holds probes, with their guard off and on."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from diaggen.checker.lowering import PROBE, lower
from diaggen.checker.parser import parses
from diaggen.emit.output import Emitted
from diaggen.source.clexer import STATEMENT_WORDS, TOKEN, split_directive, tokens
from diaggen.source.diagnostics import Code, Diagnostic
from diaggen.source.outline import Function, Place
from diaggen.source.traced import Traced

# A probe has been parsed alone by now, so the shortest of statements stands in for it.
_STAND_IN = ["break", ";"]
_MOST_REPORTED = 5  # a function; each costs a search


class _Body:
    """A function's tokens, along one path through its conditionals."""

    def __init__(self, text: str, function: Function, probes: dict[int, Emitted]) -> None:
        self.code: list[str] = []
        self.probes: list[Emitted] = []
        self.complete = function.end is not None
        branches: list[tuple[int, int, bool]] = []  # sizes at each #if, and whether it is settled
        for match in TOKEN.finditer(text, function.body, function.end or function.body):
            if match.lastgroup == "directive":
                self._follow(match[0], branches)
            elif branches and any(settled for *_, settled in branches):
                continue
            elif match.lastgroup == "marker":
                if match.start() in probes:
                    self.probes.append(probes[match.start()])
                    self.code.append(PROBE)
            elif match.lastgroup not in ("comment", "splice"):
                self.code.append(match[0])

    def _follow(self, directive: str, branches: list[tuple[int, int, bool]]) -> None:
        """Keep the first branch of a conditional that holds a probe, or else its last."""
        word, condition = split_directive(directive)
        if word.startswith("if"):
            branches.append((len(self.code), len(self.probes), tokens(condition) == ["0"]))
        elif word == "include" or (word.startswith(("el", "endif")) and not branches):
            self.complete = False
        elif word == "endif":
            branches.pop()
        elif word.startswith("el"):
            code_size, probe_count, _ = branches[-1]
            settled = len(self.probes) > probe_count
            if not settled:
                del self.code[code_size:]
            branches[-1] = (code_size, probe_count, settled)

    @cached_property
    def _outline(self) -> list[str]:
        """The lowered code, with each simple statement that parses cut down to its `;`."""
        outline: list[str] = []
        start = depth = 0
        for token in lower(self.code):
            outline.append(token)
            depth += (token == "(") - (token == ")")
            if depth or token not in (";", "{", "}", PROBE):
                continue
            statement = outline[start:]
            if token == ";" and STATEMENT_WORDS.isdisjoint(statement) and parses(statement):
                outline[start:] = [";"]
            start = len(outline)
        return outline

    def parses(self, switched_on: list[Emitted]) -> bool | None:
        if self._outline.count(PROBE) != len(self.probes):
            return None  # one stood in something that lowering drops
        on = set(map(id, switched_on))
        probes, code = iter(self.probes), []
        for token in self._outline:
            if token != PROBE:
                code.append(token)
            elif id(probe := next(probes)) in on:
                code += _STAND_IN
            elif probe.site.spot.ends_labelled_block:
                code.append(";")
        return parses(code)


def check_functions(
    text: Traced, probes: list[Emitted], parsed: set[int], diagnostics: list[Diagnostic]
) -> tuple[int, int]:
    """How many probes were parsed within their function, and how many functions were."""
    by_function: dict[Function, dict[int, Emitted]] = defaultdict(dict)
    for probe in probes:
        spot = probe.site.spot
        if spot.function and spot.place in (Place.STATEMENT, Place.UNKNOWN):
            by_function[spot.function.outermost][spot.offset] = probe

    probe_count = function_count = 0
    for function, members in by_function.items():
        body = _Body(text, function, members)
        if not body.complete or not body.parses([]):
            continue
        verdict = body.parses(body.probes)
        if verdict:
            function_count += 1
            probe_count += sum(probe.site.spot.offset in parsed for probe in body.probes)
        elif verdict is False:
            message = "the function parses without this probe, but not with it"
            mend = "move it to where a statement may start"
            diagnostics += [
                probe.site.tag.position().diagnose(Code.GENERATED_CODE, message, mend)
                for probe in _culprits(body, body.probes)[:_MOST_REPORTED]
            ]
    return probe_count, function_count


def _culprits(body: _Body, suspects: list[Emitted]) -> list[Emitted]:
    """Those of the suspects that break the function, given that together they do."""
    if len(suspects) == 1:
        probe = suspects[0]
        # After a macro, C that happens to parse proves nothing.
        return [probe] if probe.site.spot.place is Place.STATEMENT else []
    found: list[Emitted] = []
    for half in (suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]):
        if len(found) < _MOST_REPORTED and body.parses(half) is False:
            found += _culprits(body, half)
    return found
