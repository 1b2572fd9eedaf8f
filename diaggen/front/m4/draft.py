"""The front end for m4."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from diaggen.front import Draft
from diaggen.front.jinja.macros import request_of
from diaggen.front.jinja.requests import Requests
from diaggen.front.jinja.sandbox import Refusal
from diaggen.front.m4 import standard
from diaggen.front.m4.builtins import BUILTINS
from diaggen.front.m4.engine import Engine
from diaggen.front.m4.probing import ProbingEngine
from diaggen.front.m4.text import as_characters
from diaggen.options import Options
from diaggen.probes import SELECTORS, Call, Point
from diaggen.source.diagnostics import Code, Diagnostic, SourceError
from diaggen.source.text import Position, Source
from diaggen.source.traced import Traced

_AS_M4 = "pass --syntax gnu-m4 to get what m4 makes of it"
_MOST_DEPARTURES = 20


class M4Run:
    """What it prints and its status stand also when it fails."""

    def __init__(self, sources: Sequence[Source], options: Options) -> None:
        self._sources = sources
        self._engine = Engine(options, BUILTINS) if options.is_gnu_m4 else ProbingEngine(options)

    @property
    def printed(self) -> str:
        return "".join(self._engine.printed)

    @property
    def status(self) -> int:
        return self._engine.status

    @property
    def included(self) -> list[str]:
        return list(self._engine.included)

    def output(self) -> tuple[str, list[Diagnostic]]:
        """m4's own."""
        try:
            text = as_characters(self._engine.run(self._sources))
        except SourceError as failure:
            return "", failure.diagnostics
        return text, self._engine.diagnostics

    def draft(self) -> Draft:
        assert isinstance(self._engine, ProbingEngine)
        return draft_of(self._engine, self._sources)


def draft_of(engine: ProbingEngine, sources: Sequence[Source]) -> Draft:
    try:
        expanded, requests = engine.expansion(sources), Requests()
    except SourceError as failure:
        is_unclosed = failure.diagnostics[-1].code == Code.M4_SYNTAX.label
        causes = _departures(engine, None, sources) if is_unclosed else ()
        raise SourceError([*failure.diagnostics, *causes]) from None
    findings = [*engine.diagnostics, *_departures(engine, expanded, sources)]
    marked = standard.with_probes(expanded, partial(_markers, requests, findings))
    text, sites = requests.extract(Traced.concatenate(marked))
    changed = text != sources[-1].text
    return Draft(text, sites, changed, list(engine.included), engine.names_read, findings)


def _markers(
    requests: Requests, findings: list[Diagnostic], position: Position, name: str, fields: list[str]
) -> str:
    code, i, j, *selectors = fields
    call = Call(Traced.made_at(position, name), 0, 0)
    try:
        if name == standard.RUNTIME:
            return requests.add(request_of(name, [], {}), call)
        for selector, value in zip(SELECTORS, selectors, strict=True):
            message = f"{selector} is an m4 macro here, but modern probes read the compiler's"
            if value != selector and all(found.message != message for found in findings):
                mend = f"compile with -D{selector}={value}"
                findings.append(position.diagnose(Code.COMPILER_FLAG, message, mend))
        point = Point(i, j, "k+1")
        moved = [request_of("DIAG_POINT", point, {})] if (i, j) != ("ig", "jg") else []
        return "".join(requests.add(each, call) for each in [*moved, request_of(name, [code], {})])
    except Refusal as refusal:
        findings.append(position.diagnose(refusal.code, str(refusal), refusal.mend))
        return ""


def _departures(
    engine: ProbingEngine, expanded: Traced | None, sources: Sequence[Source]
) -> Iterator[Diagnostic]:
    """Where care for the program's language has made the outcome differ from m4's."""
    care = engine.care
    if not care or not care.may_differ:
        return
    # Only m4 can tell: what was left alone may never have reached the output.
    try:
        by_m4 = ProbingEngine(engine.options, cares=False).expansion(sources)
    except SourceError:
        by_m4 = None
    if by_m4 == expanded:
        return
    # The certain ones go first, so that the limit hides none of them behind doubts.
    found = sorted(care.departures, key=care.departures.__getitem__, reverse=True)
    if expanded is not None and not found:
        pairs = enumerate(zip(by_m4 or "", expanded, strict=False))
        first = next((offset for offset, (one, other) in pairs if one != other), len(by_m4 or ""))
        found = [(expanded.position(first), "m4 would have read this line differently")]
    for count, (position, message) in enumerate(found[:_MOST_DEPARTURES], 1):
        is_certain = care.departures.get((position, message), False)
        if count == _MOST_DEPARTURES < len(found):
            message += f" (and {len(found) - count} more such places follow)"
        finding = position.diagnose(Code.M4_LEFT_ALONE, as_characters(message), _AS_M4)
        yield finding.as_doubt(unless=is_certain)
