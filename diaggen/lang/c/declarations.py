"""Which variables a statement declares, and how far each declaration reaches."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from diaggen.lang.c import templates
from diaggen.lang.c.expressions import Names
from diaggen.lang.c.lexer import (
    ASSIGNING,
    ATTRIBUTES,
    CLOSER,
    MEMBER_ACCESS,
    QUALIFIERS,
    STATEMENT_WORDS,
    closing,
    is_name,
    split_at,
)
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import UNCLOSED, Function, Kind, Statement

_INDIRECTION = ("*", "&", "&&")
_ENDS_DECLARATOR = ("=", ";", "[", ":", "{", "(")
_NO_DECLARATION = STATEMENT_WORDS.union(("new", "delete", "sizeof", "typedef", "using"))


class Declarator(NamedTuple):
    name: str
    specifiers: tuple[str, ...]  # the words of its type, without template arguments
    indirection: str  # its stars and ampersands
    extents: tuple[str, ...]  # of an array


class Declaration(NamedTuple):
    declarator: Declarator
    start: int
    end: int  # of its scope
    function: Function | None


def declarators(code: Sequence[str]) -> Iterator[Declarator]:
    """The variables in a statement, if it has the form of a declaration."""
    if len(code) < 2 or code[1] in ("=", "[", ".", "->"):
        return
    specifiers, index = _specifiers(code)
    if code[index : index + 1] not in (["*"], ["&"], ["&&"]) and specifiers:
        specifiers.pop()  # the first variable's name
        index -= 1
    if not specifiers or not _NO_DECLARATION.isdisjoint(specifiers):
        return
    for part in split_at(code[index:], ","):
        if declarator := _declarator(part, tuple(specifiers)):
            yield declarator


def _specifiers(code: Sequence[str]) -> tuple[list[str], int]:
    """The words that a statement starts with, and the index of the token after them."""
    found: list[str] = []
    index = 0
    while index < len(code):
        word, end = code[index], index
        if word in (*ATTRIBUTES, "decltype") and code[index + 1 : index + 2] == ["("]:
            end = closing(code, index + 1) or len(code)
            found += [word] * (word == "decltype")
        elif word == "<" and found:
            end = templates.partner(code, index) or len(code)
        elif word == "::":
            found = found[:-1]
        elif word.isidentifier():
            found.append(word)
        else:
            break
        index = end + 1
    return (found, index) if index <= len(code) else ([], 0)


def _declarator(code: Sequence[str], specifiers: tuple[str, ...]) -> Declarator | None:
    index = 0
    while index < len(code) and (code[index] in _INDIRECTION or code[index] in QUALIFIERS):
        index += 1
    if index == len(code) or not is_name(code[index]):
        return None
    name, indirection = code[index], "".join(w for w in code[:index] if w in _INDIRECTION)
    index += 1
    if index < len(code) and code[index] not in _ENDS_DECLARATOR and code[index] not in ATTRIBUTES:
        return None
    extents = []
    while index < len(code) and code[index] == "[":
        end = closing(code, index) or len(code)
        extents.append("".join(code[index + 1 : end]))
        index = end + 1
    return Declarator(name, specifiers, indirection, tuple(extents))


def bracketed(code: Sequence[str], opening: int) -> Sequence[str]:
    """What stands inside the bracket at `opening`."""
    is_bracket = opening < len(code) and code[opening] in CLOSER
    return code[opening + 1 : closing(code, opening)] if is_bracket else []


def parameters(heading: Sequence[str]) -> Iterator[Declarator]:
    """Those in every pair of round brackets. An array among them is really a pointer."""
    for index, word in enumerate(heading):
        if word == "(":
            for part in split_at(bracketed(heading, index), ","):
                for found in declarators(part):
                    pointer = found.indirection + "*" * bool(found.extents)
                    yield found._replace(indirection=pointer, extents=())


def declared_by(statements: Iterable[Statement], program: CProgram) -> Iterator[Declaration]:
    for statement in statements:
        end = statement.end
        if statement.kind is Kind.SIMPLE:
            code: Sequence[str] = program.words_between(statement.start, end)
            end = statement.parent.end if statement.parent else UNCLOSED
        elif statement.kind in (Kind.LOOP, Kind.BRANCH):
            code = split_at(program.condition_of(statement), ";")[0]
            if "=" not in code and ":" not in code:
                continue  # `if (a * b)`
        else:
            continue
        for declarator in declarators(code):
            yield Declaration(declarator, statement.start, end, statement.function)


def file_variables(program: CProgram) -> set[str]:
    """The names that a file shows to be variables outside its functions, and no arrays."""
    outside = [each for each in program.statements if not each.parent]
    declared = [each.declarator for each in declared_by(outside, program)]
    code = [each.text for each in program.tokens]
    functions = {word for word, after in pairwise(code) if after == "("}
    stepped = {
        word
        for before, word, after in zip(code, code[1:], code[2:], strict=False)
        if before in (";", ")", "else") and (after in ASSIGNING or after in ("++", "--"))
    }
    arrays = {each.name for each in declared if each.extents}
    return ({each.name for each in declared} | stepped) - functions - arrays


def _start(declaration: Declaration) -> int:
    return declaration.start


class Locals:
    """The variables of an outermost function, and of the lambdas in it."""

    def __init__(self, program: CProgram, function: Function) -> None:
        self._program = program
        self._function = function
        self.declared: dict[str, list[Declaration]] = defaultdict(list)
        self._heading_names: set[str] = set()
        for inner in dict.fromkeys([function, *(each.function for each in function.statements)]):
            assert inner
            heading = program.words_between(inner.start, inner.body)
            self._heading_names.update(filter(is_name, heading) if inner is function else ())
            for found in parameters(heading):
                self.declared[found.name].append(Declaration(found, inner.start, inner.end, inner))
        for declaration in declared_by(function.statements, program):
            self.declared[declaration.declarator.name].append(declaration)
        for each in self.declared.values():
            each.sort(key=_start)
        self._comes_from_outside: dict[str, bool] = {}

    @cached_property
    def uses(self) -> dict[str, list[int]]:
        """Where the function's own code has each name, other than as a member."""
        uses: dict[str, list[int]] = defaultdict(list)
        previous = ""
        for start, word, kind in self._program.tokens_between(
            self._function.body, self._function.end
        ):
            if kind == "name" and previous not in MEMBER_ACCESS and is_name(word):
                uses[word].append(start)
            previous = word
        return dict(uses)

    @property
    def names(self) -> set[str]:
        return {*self._heading_names, *self.uses}

    @cached_property
    def meanings(self) -> Names:
        return Names(self.declared, self.types)

    @cached_property
    def types(self) -> set[str]:
        """A name is known for a type if a variable here is declared with it."""
        declared = [each.declarator for some in self.declared.values() for each in some]
        # `if (a && f(b = c))` has the form of a declaration too.
        types = {each.specifiers[-1] for each in declared if each.indirection != "&&"}
        return types - self.declared.keys()

    def anywhere(self, name: str) -> list[Declaration]:
        return self.declared.get(name, [])

    def at(self, name: str, offset: int) -> Declaration | None:
        """The declaration that a name has at an offset."""
        declared = self.anywhere(name)
        for index in reversed(range(bisect_right(declared, offset, key=_start))):
            if offset < declared[index].end:
                return declared[index]
        return None

    def is_visible(self, name: str, offset: int) -> bool:
        if name in self._heading_names or self.at(name, offset):
            return True
        # If the function's own code uses it with no declaration, it comes from outside.
        if name not in self._comes_from_outside:
            uses = self.uses.get(name, ())
            self._comes_from_outside[name] = any(not self.at(name, use) for use in uses)
        return self._comes_from_outside[name]
