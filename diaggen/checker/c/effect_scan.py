"""Looks through the tokens of one function for writes, jumps and calls."""

from __future__ import annotations

import re
from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple, Protocol

from diaggen.checker.c.library import ATOMIC
from diaggen.lang.c import templates
from diaggen.lang.c.declarations import Locals
from diaggen.lang.c.lexer import ATTRIBUTES, closing, is_name
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import Function
from diaggen.source.diagnostics import abridge

WRITES = frozenset("= += -= *= /= %= &= |= ^= <<= >>= ++ --".split())
ACTS = frozenset("new delete throw asm __asm__ <<< co_await co_yield".split())
_JUMPS = frozenset("return goto break continue".split())
_UNEVALUATED = ATTRIBUTES.union(
    "sizeof alignof _Alignof decltype typeof __typeof__ noexcept typeid static_assert".split()
)
_OPENER = {")": "(", "]": "["}


class Effect(NamedTuple):
    culprit: str
    is_certain: bool
    reason: str = "may change something"
    written: str = ""  # the variable from outside that it writes to or through, if that is plain


class Callees(Protocol):
    def of_macro(self, name: str) -> Effect | None: ...

    def of_call(self, name: str) -> Effect | None: ...


class Scan:
    """Looks through one function for what reaches beyond its own variables."""

    def __init__(
        self, effects: Callees, program: CProgram, function: Function, is_probe: bool
    ) -> None:
        self._effects = effects
        self._is_probe = is_probe
        self._locals = Locals(program, function)
        self._tokens = program.tokens_between(function.body, function.end)
        self._code = [*(token.text for token in self._tokens), ""]
        heading = " ".join(program.words_between(function.start, function.body))
        self._calls_by_default = re.search(r"\(.* = [^,]*\w \(", heading) is not None
        functions = dict.fromkeys(each.function for each in function.statements)
        self._lambdas = [each for each in functions if each and each.is_lambda]

    def effect(self) -> Effect | None:
        """A certain one if there is any, or else the first."""
        found, index = [Effect("default argument", False)] * self._calls_by_default, 0
        while index < len(self._tokens):
            if self._code[index] in _UNEVALUATED and self._code[index + 1] == "(":
                index = closing(self._code, index + 1) or index
            elif effect := self._effect_at(index):
                found.append(effect)
            index += 1
        return max(found, key=lambda each: each.is_certain, default=None)

    def _effect_at(self, index: int) -> Effect | None:
        word, offset = self._code[index], self._tokens[index].start
        if word in WRITES:
            return self._write(index)
        if word in ACTS:
            return Effect(word, False)
        if word in _JUMPS and self._is_probe:
            in_lambda = any(each.start <= offset < each.end for each in self._lambdas)
            return None if in_lambda else Effect(word, is_certain=self._leaves_probe(index))
        if word == "(":
            return self._call(index)
        return self._effects.of_macro(word) if is_name(word) else None

    def _leaves_probe(self, index: int) -> bool:
        """Whether a jump is sure to."""
        if self._code[index] == "goto":
            return (self._code[index + 1], ":") not in pairwise(self._code)
        return self._code[index] == "return"

    def _write(self, index: int) -> Effect | None:
        code, word, offset = self._code, self._code[index], self._tokens[index].start
        if word == "=" and any(each.start <= offset < each.body for each in self._lambdas):
            return None  # a capture, or a default argument
        is_prefix = word in ("++", "--") and not _ends_operand(code[index - 1])
        root = index + 1 if is_prefix else self._start_of_operand(index - 1)
        if word == "=" and code[root - 1] in "{," and code[root] in ".[":
            return None  # a designated initialiser
        if self._is_own(root):
            return None
        # A mutable lambda may write to its copies, and a declaration may have been missed.
        is_mutable = any("mutable" in each.qualifiers for each in self._lambdas)
        may_declare = word == "=" and bool(self._lambdas) and code[root - 1] not in "{;("
        written = self._outer_name(code[root], offset)
        return Effect(word, not is_mutable and not may_declare, written=written)

    def _outer_name(self, name: str, offset: int) -> str:
        """The name itself if it is not this function's, or `p` for the `q` of `int *q = p;`."""
        declaration = self._locals.at(name, offset)
        if declaration is None:
            return name
        if not declaration.declarator.indirection:
            return ""
        code = (token.text for token in self._tokens if token.start >= declaration.start)
        initialised = re.match(rf"[^;=]*\b{re.escape(name)} = (\w+) ;", " ".join(code))
        is_outer = initialised and not self._locals.at(initialised[1], offset)
        return initialised[1] if initialised and is_outer else ""

    def _start_of_operand(self, index: int) -> int:
        """The index of `a` in `a.b[i]->c`, given that of its last token."""
        code = self._code
        while index > 0:
            if code[index] in _OPENER:
                index = self._opening(index)
                if not _ends_operand(code[index - 1]):
                    break
            elif code[index - 1] in (".", "->", "::"):
                index -= 1
                if not _ends_operand(code[index - 1]):
                    break
            else:
                break
            index -= 1
        return index

    def _opening(self, index: int) -> int:
        closer, depth = self._code[index], 0
        for start in range(index, 0, -1):
            depth += (self._code[start] == closer) - (self._code[start] == _OPENER[closer])
            if depth == 0:
                return start
        return 0

    def _is_own(self, root: int) -> bool:
        """Whether the operand that starts at an index lies within a variable of this function."""
        code = self._code
        name = code[root]
        declaration = self._locals.at(name, self._tokens[root].start) if is_name(name) else None
        if declaration is None:
            return False
        uses = self._locals.uses.get(name, [])
        first = bisect_left(uses, declaration.start)
        is_parameter = declaration.function and declaration.start < declaration.function.body
        if not is_parameter and uses[first : first + 1] == [self._tokens[root].start]:
            return True  # its initialisation
        _, specifiers, indirection, extents = declaration.declarator
        if "&" in indirection or {"static", "extern", "__shared__"} & set(specifiers):
            return False
        index = root + 1
        for _ in extents:
            index = (closing(code, index) or index) + 1 if code[index] == "[" else index
        while code[index] == "." and index + 2 < len(code):
            index += 2
        is_dereferenced = code[root - 1] == "*" and code[index] not in ("++", "--")
        return code[index] not in ("[", "->", "(") and not is_dereferenced

    def _call(self, index: int) -> Effect | None:
        """`index` is that of a `(`."""
        code, end = self._code, index - 1
        if templates.closes_arguments(code[end]):
            end = (templates.partner(code, end, ("&&", "||", "?")) or end + 1) - 1
        name = code[end]
        if name in _OPENER:
            return self._indirect_call(end)
        if not is_name(name) or name == "constexpr" or self._is_declared_here(end):
            return None
        if ATOMIC.fullmatch(name):
            return Effect(name, True)
        if self._locals.at(name, self._tokens[end].start):
            return Effect(name, False)  # a parameter, which may be any function
        is_tuple_element = name == "get" and end < index - 1
        return None if is_tuple_element else self._effects.of_call(name)

    def _is_declared_here(self, index: int) -> bool:
        """Whether a name is a lambda of this function, or a variable that is being constructed."""
        name, offset = self._code[index], self._tokens[index].start
        if any(each.start <= offset < each.body for each in self._lambdas):
            return True
        declaration = self._locals.at(name, offset)
        if (
            not declaration
            or not declaration.function
            or declaration.start < declaration.function.body
        ):
            return False
        is_lambda = "auto" in declaration.declarator.specifiers and bool(self._lambdas)
        return is_lambda or self._is_own(index)

    def _indirect_call(self, end: int) -> Effect | None:
        start = self._opening(end)
        inside = self._code[start + 1 : end]
        if self._code[end] == "]":
            is_call = _ends_operand(self._code[start - 1])
        else:  # not a cast, nor the condition of an `if`
            is_call = inside[:1] == ["*"] or "->*" in inside or ". *" in " ".join(inside)
            is_call &= self._code[start - 1] not in ("if", "while")
        callee = "".join(self._code[self._start_of_operand(end) : end + 1])
        return Effect(abridge(callee), False) if is_call else None


def _ends_operand(word: str) -> bool:
    return is_name(word) or word in _OPENER
