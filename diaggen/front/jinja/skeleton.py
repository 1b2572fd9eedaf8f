"""The source that Jinja compiles: a template's tags, without its text.

Jinja would rewrite the text's line ends and misread its braces, so it gets only a reference to
each run of text. A call with literal arguments rides along in the run, which spares compiling it.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from diaggen.front.jinja.tags import Piece
from diaggen.probes import Call
from diaggen.source.text import LINE_END
from diaggen.source.traced import Traced

_LITERAL = r"""(?:"[^"\\\r\n]*"|'[^'\\\r\n]*')"""
_ARGUMENT = re.compile(rf"(?:([A-Za-z_]\w*)\s*=\s*)?({_LITERAL})")
_LITERAL_CALL = re.compile(
    rf"\s*([A-Za-z_]\w*)\(((?:\s*{_LITERAL}\s*(?:,|(?=\))))*"
    rf"(?:\s*[A-Za-z_]\w*\s*=\s*{_LITERAL}\s*(?:,|(?=\))))*)\)\s*"
)
_OPENS_BLOCK = re.compile(r"\s*(?:(?:for|if|macro|call|filter|block|with)\b|set\b[^=]*$)")


class LiteralCall(NamedTuple):
    tag: Call
    callee: str
    args: list[str]
    kwargs: dict[str, str]


class Skeleton:
    """Every tag starts a line of the skeleton, so one of Jinja's line numbers names one tag."""

    def __init__(self, text: Traced, pieces: list[Piece], number: int) -> None:
        self.text = text
        self._number = number  # by which the renderer knows it
        self.runs: list[list[Traced | LiteralCall]] = []
        self.tags: list[Call] = []
        self.open_blocks: list[int] = []
        self._line_offsets = [0]
        self._parts: list[str] = []
        self._run: list[Traced | LiteralCall] = []
        self._run_start = 0
        self.source = self._build(pieces)

    def _build(self, pieces: list[Piece]) -> str:
        for piece in pieces:
            tag = Call(self.text, piece.start, piece.end)
            if not self._run:
                self._run_start = piece.start
            if piece.kind == "text":
                self._run.append(self.text.cut(piece.start, piece.end))
            elif piece.kind == "value" and (call := _literal_call(tag, piece.code)):
                self._run.append(call)
            else:
                self._end_run()
                self._add_tag(piece, tag)
        self._end_run()
        return "".join(self._parts)

    def offset(self, line: int) -> int:
        """The place in the template of a line of the skeleton."""
        return self._line_offsets[min(line, len(self._line_offsets)) - 1]

    def _end_run(self) -> None:
        if self._run:
            callees = {part.callee for part in self._run if isinstance(part, LiteralCall)}
            lookup = ", ".join(f"{name!r}: {name}" for name in sorted(callees))
            self._parts.append(f"{{{{\n{{{lookup}}} | _run({self._number}, {len(self.runs)}) }}}}")
            self._line_offsets.append(self._run_start)
            self.runs.append(self._run)
            self._run = []

    def _add_tag(self, piece: Piece, tag: Call) -> None:
        output = f"| _value({self._number}, {len(self.tags)})"
        self.tags.append(tag)
        if piece.kind == "value":
            self._parts.append(f"{{{{\n({piece.code}) {output} }}}}")
        else:
            if _OPENS_BLOCK.match(piece.code):
                self.open_blocks.append(piece.start)
            elif piece.code.lstrip().startswith("end"):
                del self.open_blocks[-1:]
            filters = piece.code.split(None, 1)[:1] == ["filter"]
            self._parts.append(f"{{%\n{piece.code.rstrip('+')} {output if filters else ''} %}}")
        line_ends = LINE_END.finditer(self.text, piece.start, piece.end)
        self._line_offsets += [piece.start, *(end.end() for end in line_ends)]


def _literal_call(tag: Call, code: str) -> LiteralCall | None:
    call = _LITERAL_CALL.fullmatch(code)
    if not call or call[1] in ("not", "caller", "super"):
        return None
    arguments = _ARGUMENT.findall(call[2])
    args = [literal[1:-1] for keyword, literal in arguments if not keyword]
    kwargs = {keyword: literal[1:-1] for keyword, literal in arguments if keyword}
    repeated = len(args) + len(kwargs) < len(arguments)
    return None if repeated else LiteralCall(tag, call[1], args, kwargs)
