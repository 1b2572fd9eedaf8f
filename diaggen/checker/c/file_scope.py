"""What a file and its local headers declare."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from diaggen.errors import DiaggenError
from diaggen.lang.c.declarations import Declarator, Locals, declared_by
from diaggen.lang.c.lexer import RECORD_WORDS, is_name, words
from diaggen.lang.c.macros import Macro
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import UNCLOSED, Function, Kind
from diaggen.source.text import read_source
from diaggen.source.traced import Traced

_HEADER_NAME = re.compile(r'\s*(["<])([^">\r\n]+)')
_MOST_HEADERS = 200


class FileScope:
    def __init__(self, text: Traced, program: CProgram, include_dirs: Sequence[str]) -> None:
        self.program = program
        self.programs = [program]
        self._locals: dict[Function, Locals] = {}
        self.complete = True  # whether every header in quotes was read
        pending = [
            (text.position(offset).source.name, *header) for offset, *header in _includes(program)
        ]
        seen: set[str] = set()
        while pending:
            includer, name, quote = pending.pop()
            folders = [os.path.dirname(includer)] * (quote == '"') + [*include_dirs]
            options = (
                os.path.join(folder, name + end) for folder in folders for end in ("", ".j2")
            )
            path = next(filter(os.path.isfile, options), None)
            if path is None or len(seen) >= _MOST_HEADERS:
                self.complete &= quote == "<" or name.startswith(("diaggen/", "cuda"))
            elif os.path.realpath(path) not in seen:
                seen.add(os.path.realpath(path))
                pending += [(path, *header) for _, *header in self._read(path)]

    def _read(self, path: str) -> Iterable[tuple[int, str, str]]:
        try:
            self.programs.append(_header(read_source(path).text))
        except DiaggenError:
            self.complete = False
            return []
        return _includes(self.programs[-1])

    @cached_property
    def names(self) -> set[str]:
        return {name for program in self.programs for name in _outer_names(program)}

    @cached_property
    def variables(self) -> dict[str, list[Declarator]]:
        """Those outside functions. The members of classes are under `.name`."""
        found = defaultdict(list)
        for program in self.programs:
            for statement in program.statements:
                parent = statement.parent
                is_member = parent and parent.kind is Kind.SCOPE and parent.keyword in RECORD_WORDS
                for each in declared_by([statement], program):
                    found["." * bool(is_member) + each.declarator.name].append(each.declarator)
        return dict(found)

    def macros(self, name: str) -> list[Macro]:
        return [macro for program in self.programs for macro in program.macros.get(name, ())]

    def locals_of(self, function: Function, program: CProgram | None = None) -> Locals:
        function = function.outermost
        if function not in self._locals:
            self._locals[function] = Locals(program or self.program, function)
        return self._locals[function]


@lru_cache(maxsize=_MOST_HEADERS)
def _header(text: str) -> CProgram:
    return CProgram(text)


def _includes(program: CProgram) -> Iterator[tuple[int, str, str]]:
    """The offset, the name and the opening quote of each."""
    for directive in program.directives:
        if directive.word == "include" and (header := _HEADER_NAME.match(directive.rest)):
            yield directive.start, header[2], header[1]


def _outer_names(program: CProgram) -> Iterator[str]:
    for directive in program.directives:
        if directive.word != "include":
            yield from filter(is_name, words(directive.rest.replace("#", " ")))
    start = 0
    for function in program.functions:
        yield from _declared_names(program.words_between(start, function.start))
        heading = program.words_between(function.start, function.body)
        yield from (word for word, following in pairwise(heading) if following == "(")
        start = max(start, function.body if function.end == UNCLOSED else function.end)
    yield from _declared_names(program.words_between(start, UNCLOSED))


def _declared_names(code: list[str]) -> Iterator[str]:
    """The names in some declarations, other than the parameters of prototypes."""
    depth = 0
    for previous, word, following in zip(["", *code], code, [*code[1:], ""], strict=False):
        if word == "(":
            declares = following == "*" or previous.isupper()  # (*pointer)(...), or a macro
            depth += depth > 0 or not declares
        elif word == ")":
            depth = max(depth - 1, 0)
        elif depth == 0 and is_name(word):
            yield word
