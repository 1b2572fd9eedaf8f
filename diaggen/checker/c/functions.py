"""Parses each whole function that holds probes, with their guard off and on."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from diaggen.checker.c.lowering import PROBE, lower, shapes
from diaggen.checker.c.parser import parses
from diaggen.checker.subject import Subject
from diaggen.lang.c.conditionals import Branch
from diaggen.lang.c.lexer import STATEMENT_WORDS
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import UNCLOSED, Function, Place
from diaggen.lang.placing import PlacedProbe
from diaggen.lang.tokens import Token
from diaggen.source.diagnostics import Code, Diagnostic

# A probe has been parsed alone by now, so the shortest of statements stands in for it.
_STAND_IN = ["break", ";"]
_SMALL_BLOCK = 60  # tokens
_MOST_REPORTED = 5  # a function; each costs a search


class _Body:
    """A function's tokens, along one path through its conditionals."""

    def __init__(self, program: CProgram, function: Function, probes: list[PlacedProbe]) -> None:
        start, end, conditionals = function.body, function.end, program.conditionals
        self.complete = (
            end != UNCLOSED
            and conditionals.at(start) is conditionals.at(end - 1)
            and all(each.word != "include" for each in program.directives_between(start, end))
        )
        marks = [Token(each.site.start, PROBE, "") for each in probes]
        tokens = sorted(program.tokens_between(start, end) + marks)
        if branches := conditionals.between(start, end):
            probed = {branch for mark in marks for branch in conditionals.around(mark.start)}
            skipped = {branch for branch in branches if branch is not _chosen(branch, probed)}
            tokens = [
                each for each in tokens if skipped.isdisjoint(conditionals.around(each.start))
            ]
        self.starts = [token.start for token in tokens if token.text == PROBE]
        tokens = _without_repeats(tokens)
        self.code = [token.text for token in tokens]
        kept = {token.start for token in tokens if token.text == PROBE}
        self.probes = [each for each in probes if each.site.start in kept]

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

    def parses(self, switched_on: list[PlacedProbe]) -> bool | None:
        if self._outline.count(PROBE) != len(self.probes):
            return None  # one stood in something that lowering drops
        on = set(map(id, switched_on))
        probes, code = iter(self.probes), []
        for token in self._outline:
            if token != PROBE:
                code.append(token)
            elif id(probe := next(probes)) in on:
                code += _STAND_IN
            elif probe.surroundings.ends_labelled_block:
                code.append(";")
        return parses(code)


def _without_repeats(tokens: list[Token]) -> list[Token]:
    """Generated code has thousands of blocks of a few shapes, and one of each is enough."""
    kept: list[Token] = []
    starts: list[int] = []
    seen: set[tuple[str, ...]] = set()
    for token in tokens:
        kept.append(token)
        if token.text == "{":
            starts.append(len(kept) - 1)
        elif token.text == "}" and starts:
            start = starts.pop()
            if start and kept[start - 1].text == "}" and len(kept) - start <= _SMALL_BLOCK:
                shape = tuple(shapes([each.text for each in kept[start:]]))
                if shape in seen:
                    del kept[start:]
                seen.add(shape)
    return kept


def _chosen(branch: Branch, probed: set[Branch]) -> Branch | None:
    """The first branch of a conditional that holds a probe, or else its last."""
    last = branch.alternatives[-1]
    with_probes = (each for each in branch.alternatives if each in probed)
    return next(with_probes, None if last.directive.disables else last)


def check_functions(
    subject: Subject, program: CProgram, parsed: set[int], diagnostics: list[Diagnostic]
) -> tuple[int, int]:
    """How many probes were parsed within their function, and how many functions were."""
    by_function: dict[Function, list[PlacedProbe]] = defaultdict(list)
    for probe in subject.probes:
        function = probe.surroundings.function
        if function and probe.surroundings.place in (Place.STATEMENT, Place.UNCERTAIN):
            by_function[function.outermost].append(probe)

    probe_count = function_count = 0
    for function, probes in by_function.items():
        body = _Body(program, function, probes)
        if not body.complete or not body.parses([]):
            continue
        verdict = body.parses(body.probes)
        if verdict:
            function_count += 1
            probe_count += len(parsed.intersection(body.starts))
        elif verdict is False:
            message = "the function parses without this probe, but not with it"
            mend = "move it to where a statement may start"
            diagnostics += [
                probe.site.call.position().diagnose(Code.GENERATED_CODE, message, mend)
                for probe in _culprits(body, body.probes)[:_MOST_REPORTED]
            ]
    return probe_count, function_count


def _culprits(body: _Body, suspects: list[PlacedProbe]) -> list[PlacedProbe]:
    """Those of the suspects that break the function, given that together they do."""
    if len(suspects) == 1:
        probe = suspects[0]
        # After a macro, C that happens to parse proves nothing.
        return [probe] if probe.surroundings.place is Place.STATEMENT else []
    found: list[PlacedProbe] = []
    for half in (suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]):
        if len(found) < _MOST_REPORTED and body.parses(half) is False:
            found += _culprits(body, half)
    return found
