"""Reads rendered free-form Fortran for its outline: procedures, comments and statement starts."""

from __future__ import annotations

import re

from diaggen.source.clexer import MARKER
from diaggen.source.outline import Function, Outline, Place, Spot
from diaggen.source.text import LINE

_PART = re.compile(
    rf"""(?P<string>'[^']*'?|"[^"]*"?)|(?P<comment>!.*)|(?P<marker>{MARKER.pattern})|;
       | [^'"!;\ud800-\udbff]+""",
    re.VERBOSE | re.DOTALL,
)
_PREFIX = r"(?:(?!end)\w+(?:\s*\*\s*\d+)?\s*(?:\((?:[^()]|\([^()]*\))*\))?\s+){0,5}"
_OPENS = re.compile(
    rf"(?:program|{_PREFIX}subroutine)\s+\w|{_PREFIX}function\s+\w+\s*\(", re.IGNORECASE
)
_CLOSES = re.compile(r"(?:\d+\s+)?end\s*(?:$|(?:program|subroutine|function)\b)", re.IGNORECASE)
_ONE_LINE_IF = re.compile(r"if\s*\(.*\)$", re.IGNORECASE | re.DOTALL)


class _Reader:
    def __init__(self, fragment: bool) -> None:
        self.outline = Outline()
        self.function = Function(0, 0, None, False) if fragment else None
        self.statement = ""
        self.quote = ""  # of a string that goes on from the line before

    def line(self, text: str, offset: int) -> None:
        if text.lstrip().startswith("#"):
            self._note_markers(text, offset, Place.DIRECTIVE)
            return
        text, offset = self.quote + text.rstrip(), offset - len(self.quote)
        self.quote = ""
        for part in _PART.finditer(text):
            start = offset + part.start()
            if part.lastgroup == "marker":
                self._marker(start)
            elif part.lastgroup == "comment":
                self._note_markers(part[0], start, Place.COMMENT)
            elif part.lastgroup == "string":
                self._note_markers(part[0], start, Place.STRING)
                self.statement += "&" if part[0].endswith("&") else "''"
                self.quote = part[0][0] * part[0].endswith("&")
            elif part[0] == ";":
                self._end_statement(start)
            else:
                self.statement += part[0]
        if not self.statement.rstrip().endswith("&"):
            self._end_statement(offset)

    def _note_markers(self, text: str, offset: int, place: Place) -> None:
        self.outline.spots += [Spot(offset + m.start(), place) for m in MARKER.finditer(text)]

    def _marker(self, offset: int) -> None:
        # A main program needs no `program` line, so outside a procedure nothing is certain.
        place = Place.STATEMENT if self.function else Place.UNKNOWN
        if pending := self.statement.replace("&", " ").strip():
            place = Place.BRACELESS_BODY if _ONE_LINE_IF.match(pending) else Place.MID_EXPRESSION
        self.outline.spots.append(Spot(offset, place, self.function, "if"))

    def _end_statement(self, offset: int) -> None:
        statement, self.statement = self.statement.replace("&", " ").strip(), ""
        if _CLOSES.match(statement):
            self.function = self.function and self.function.parent
        elif _OPENS.match(statement):
            self.function = Function(offset, offset, self.function, False)


def outline_fortran(text: str, fragment: bool = False) -> Outline:
    reader = _Reader(fragment)
    in_preamble, depth = True, 0
    for line in LINE.finditer(text):
        reader.line(line[0], line.start())
        content = line[0].strip()
        in_preamble &= content[:1] in ("", "!", "#") and not re.match(r"#\s*include", content)
        if in_preamble and content.startswith("#"):
            depth += bool(re.match(r"#\s*if", content)) - bool(re.match(r"#\s*endif", content))
            if depth == 0:
                reader.outline.preamble_end = line.end()
    return reader.outline
