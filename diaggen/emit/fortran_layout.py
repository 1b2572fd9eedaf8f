"""Lays generated Fortran out in a file's own form, with no line too long."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.fortran.syntax import NAME

# The limits are 132 and 72, and the preprocessor may yet widen a line.
_FREE_WIDTH, FIXED_WIDTH = 100, 60
_FREE_INDENT, _FIXED_INDENT = 32, 8  # the deepest
_UNSEEN_MACRO = 10  # characters by which a -D or a header may lengthen a name
_PHRASE = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)*\s*""")
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\.\w+\.|\d[\w.]*|\w+|[=/<>]=|//|.""")
_OPERAND = re.compile(rf"(?!diag_)\w+\((?:[^()]|\([^()]*\))*\)|{_TOKEN.pattern}")
_FORCED_BREAK = "\0"  # in a template, where a line is always to be continued


class Layout:
    def __init__(self, program: FortranProgram) -> None:
        self.margin = " " * 6 if program.fixed_form else ""
        self._macro_sizes = {each.macro: len(each.rest) for each in program.directives}

    def of(self, text: str, indent: str = "", user_code: Iterable[str] = ()) -> str:
        """`text` is in free form, with one statement a line.

        Room is left for each name in `user_code` to grow as a macro, since fixed form drops what
        passes column 72.
        """
        growth = self._growth(user_code)
        indent = self.margin + indent[: _FIXED_INDENT if self.margin else _FREE_INDENT]
        width = (FIXED_WIDTH if self.margin else _FREE_WIDTH) - len(indent)
        continuation = f"\n     &{indent[6:]}  " if self.margin else f"&\n{indent}      &"
        lines = []
        for line in text.split("\n"):
            if line.lstrip().startswith(("#", "!")) or not line:
                lines.append(line.lstrip() if self.margin else line)
            else:
                lines.append(indent + continuation.join(_broken(line, width, growth)))
        return "\n".join(lines).replace(_FORCED_BREAK, continuation)

    def _growth(self, codes: Iterable[str]) -> dict[str, int]:
        names = (name for code in codes for name in NAME.findall(code))
        unseen = _UNSEEN_MACRO * bool(self.margin)
        return {n: self._macro_sizes.get(n, unseen) for n in names if not n.startswith("diag_")}


def _broken(line: str, width: int, growth: dict[str, int]) -> Iterator[str]:
    def fits(text: str) -> bool:
        return len(text) + sum(growth.get(name, 0) for name in NAME.findall(text)) <= width

    # Cut at blanks if that will do, then around operands, since a macro's call must stay whole.
    pieces = [line]
    for pattern in _PHRASE, _OPERAND:
        pieces = [
            part for each in pieces for part in ([each] if fits(each) else pattern.findall(each))
        ]
    pieces = [
        part for each in pieces for part in ([each] if len(each) <= width else _TOKEN.findall(each))
    ]
    current = ""
    for piece in pieces:
        if current.strip() and not fits(current + piece):
            yield current
            current = ""
        current += piece
    yield current
