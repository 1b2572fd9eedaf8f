"""One reading of a source, the device's or the host's, with all that it takes to make it C++."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from diaggen.emulation.bodies import SPACES, Body, bodies_of, declarations_in
from diaggen.emulation.code import Change, Code
from diaggen.emulation.launches import kernel, launches
from diaggen.emulation.shared import shared_memory
from diaggen.emulation.variables import MEMORIES, own_variables
from diaggen.emulation.volatiles import volatile_accesses
from diaggen.lang.c.lexer import MEMBER_ACCESS
from diaggen.templating import builtin_macros

# Or the compiler could carry a value over a barrier, behind which another thread changes it.
_RESTRICT = ("__restrict__", "__restrict")
_NVCC_PRAGMA = re.compile(r"#\s*pragma\s+(?:unroll|nounroll|nv_|hd_warning_disable|diag_)")


class Side:
    def __init__(self, text: str, is_device: bool, is_relocatable: bool) -> None:
        self.code = Code(text)
        self.declarations = list(declarations_in(self.code))
        self.bodies = bodies_of(self.code, self.declarations)
        changes = [*self._without_markers(), *launches(self.code)]
        changes += shared_memory(self.code, self.bodies)
        if not is_relocatable:
            changes += own_variables(self.code, self.declarations)
        if is_device:
            changes += self._device_code()
        self._changes = sorted(
            changes, key=lambda each: (each.start, each.end, each.opens_next_token)
        )

    def _without_markers(self) -> Iterator[Change]:
        code = self.code
        for index in code.find(*SPACES, *MEMORIES, *_RESTRICT):
            yield code.replace(index, " " * len(code.words[index]))  # so that columns stay
        for index in code.find("__launch_bounds__"):
            yield from code.remove(index, code.past(index + 1))
        for each in code.directives:
            if _NVCC_PRAGMA.match(each.text):
                yield Change(each.start, each.end, "")

    def _device_code(self) -> Iterator[Change]:
        bodies = list(_for_device(self.bodies))
        for body in bodies:
            if body.is_kernel:
                yield from kernel(self.code, body)
            yield from self._inline_ptx(body)
            yield from self._clock(body)
        yield from volatile_accesses(self.code, self.bodies, bodies)

    def _inline_ptx(self, body: Body) -> Iterator[Change]:
        code = self.code
        for index in range(body.opening, body.closing):
            if code.words[index] in ("asm", "__asm", "__asm__"):
                opening = index + 1 if code.word(index + 1) == "(" else index + 2
                if code.word(opening + 1) != '""':
                    yield code.replace(index, builtin_macros("emulation.j2").inline_ptx())
                    yield from code.remove(index + 1, code.past(opening))

    def _clock(self, body: Body) -> Iterator[Change]:
        code = self.code
        for index in range(body.opening, body.closing):
            is_call = code.words[index : index + 3] == ["clock", "(", ")"]
            if is_call and code.words[index - 1] not in MEMBER_ACCESS:
                yield code.replace(index, builtin_macros("emulation.j2").device_clock())

    def words_of(self, body: Body) -> list[str]:
        return self.code.words[body.opening : body.closing]

    def translated(self, start: int, end: int, more: Sequence[Change] = ()) -> str:
        """The text between two offsets. Each of `more` takes the place of the changes within it."""
        first, past = (bisect_left(self._changes, (offset,)) for offset in (start, end))
        changes = [*more, *self._changes[first:past]]
        changes.sort(key=lambda each: (each.start, each.end > each.start, -each.end))
        parts: list[str] = []
        for change in changes:
            if change.start >= start:
                parts += self.code.text[start : change.start], change.text
                start = change.end
        return "".join([*parts, self.code.text[start:end]])

    def excerpt(self, first: int, last: int, more: Sequence[Change] = ()) -> str:
        """These tokens translated, with their own line numbers wherever they are put."""
        start, end = self.code.tokens[first].start, self.code.tokens[last].end
        return self._line_mark(start) + self.translated(start, end, more)

    def substitution(self, body: Body, text: str) -> Change:
        start, end = self.code.tokens[body.opening].start, self.code.tokens[body.closing].end
        return Change(start, end, text + self._line_mark(end))

    def insertion(self, offset: int, text: str) -> Change:
        return Change(offset, offset, text + self._line_mark(offset))

    def _line_mark(self, offset: int) -> str:
        return str(builtin_macros("emulation.j2").line_mark(*self.code.place_of(offset)))


def _for_device(bodies: Sequence[Body]) -> Iterator[Body]:
    for body in bodies:
        yield from [body] if body.is_for_device else _for_device(body.lambdas)
