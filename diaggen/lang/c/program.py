"""Reads C, C++ or CUDA: lexes it once, and takes the tokens through every conditional."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter

from diaggen.lang.c.conditionals import Conditionals, Directive, Paths
from diaggen.lang.c.lexer import is_name, lex, words
from diaggen.lang.c.macros import Macro, ShapingMacros, definitions, expanded
from diaggen.lang.c.statements import StatementReader
from diaggen.lang.model import (
    Function,
    Kind,
    Place,
    Program,
    Statement,
    Surroundings,
    over_all_paths,
)
from diaggen.lang.pragmas import Pragma
from diaggen.lang.tokens import Token
from diaggen.source.text import LINE_END

# Macros that must be set before any system header is read, or before the runtime is.
_FEATURE_TEST = re.compile(r"_[A-Z_]\w*|NOMINMAX|WIN32_LEAN_AND_MEAN")
_RUNTIME_SWITCHES = ("DEBUGOUTPUT", "DIAG_RECORD")
_ENCLOSING = {"comment": Place.COMMENT, "literal": Place.STRING, "directive": Place.DIRECTIVE}
_GAP = "gap"  # the kind of a token that stands for an offset whose surroundings are wanted
_NOT_CODE = (_GAP, "directive")
_SHAPING = frozenset("; { } : if else for while do switch try catch _Pragma".split())
_LONGEST_CALL = 500  # tokens
_start = attrgetter("start")


class CProgram(Program):
    def __init__(
        self,
        text: str,
        offsets: Sequence[int] = (),
        fragment: bool = False,
        obeys: Callable[[str], bool] = lambda _: True,
    ) -> None:
        """`offsets`, in order, are those whose surroundings are wanted. `obeys` sifts pragmas."""
        super().__init__()
        self.obeys = obeys
        everything = lex(text)
        self.tokens = [token for token in everything if token.kind not in ("comment", "directive")]
        self.directives = [
            Directive.of(t.text, t.start) for t in everything if t.kind == "directive"
        ]
        self.conditionals = Conditionals(self.directives)
        self.sealed = [
            (token.start, token.end)
            for token in everything
            if token.kind in _ENCLOSING and ("\n" in token.text or "\r" in token.text)
        ]
        gaps = []
        for offset in offsets:
            if place := self._place_within_token(everything, offset):
                self.surroundings[offset] = Surroundings(place)
            else:
                gaps.append(Token(offset, "", _GAP))
        reading = _Reading(self, text, fragment)
        reading.read(sorted([token for token in everything if token.kind != "comment"] + gaps))
        self.looks_like_fragment = reading.has_loose_statement or not self.functions

    @cached_property
    def macros(self) -> dict[str, list[Macro]]:
        return definitions(self.directives)

    @property
    def has_include_guard(self) -> bool:
        if any(each.word == "pragma" and words(each.rest) == ("once",) for each in self.directives):
            return True
        if len(self.directives) < 2 or not self.tokens:
            return False
        test, definition = self.directives[:2]
        branch = self.conditionals.at(test.start)
        holds_all = branch and all(branch.holds(self.tokens[end].start) for end in (0, -1))
        return bool(holds_all) and test.test == (f"defined {definition.macro}", False)

    def tokens_between(self, start: int, end: int) -> list[Token]:
        first = bisect_left(self.tokens, start, key=_start)
        return self.tokens[first : bisect_left(self.tokens, end, first, key=_start)]

    def words_between(self, start: int, end: int) -> list[str]:
        return [token.text for token in self.tokens_between(start, end)]

    def macros_needed_at(self, offset: int) -> list[str]:
        return self.conditionals.macros_needed_at(offset)

    def names_between(self, start: int, end: int) -> set[str]:
        return {token.text for token in self.tokens_between(start, end) if token.kind == "name"}

    def condition_of(self, construct: Statement) -> list[str]:
        """What stands in the brackets after a control statement's keyword."""
        index = bisect_left(self.tokens, construct.start, key=_start)
        index += len(construct.keyword.split()) - 1
        is_spelt_out = self.tokens[index].text == construct.keyword.split()[-1]
        return _call_at(self.tokens, index)[2:-1] if is_spelt_out else []

    def head_of(self, construct: Statement) -> list[Token]:
        """Its keyword with the brackets after it; or nothing, if a macro holds those."""
        first = bisect_left(self.tokens, construct.start, key=_start)
        if [token.text for token in self.tokens[first : first + 2]] != [construct.keyword, "("]:
            return []
        depth = 0
        for index in range(first + 1, len(self.tokens)):
            depth += (self.tokens[index].text == "(") - (self.tokens[index].text == ")")
            if not depth:
                return self.tokens[first : index + 1]
        return []

    def directives_between(self, start: int, end: int) -> list[Directive]:
        first = bisect_left(self.directives, start, key=_start)
        return self.directives[first : bisect_left(self.directives, end, first, key=_start)]

    def _place_within_token(self, tokens: list[Token], offset: int) -> Place | None:
        token = _token_at(tokens, offset)
        if token is None:
            return None
        if token.kind == "directive":
            inner = _token_at(lex(token.text.replace("#", " ", 1)), offset - token.start)
            token = inner if inner and inner.kind == "comment" else token
        is_dead = self.conditionals.disables(offset) and token.kind != "comment"
        return Place.DISABLED if is_dead else _ENCLOSING[token.kind]


def _token_at(tokens: list[Token], offset: int) -> Token | None:
    index = bisect_right(tokens, offset, key=_start) - 1
    return tokens[index] if index >= 0 and offset < tokens[index].end else None


class _Reading:
    def __init__(self, program: CProgram, text: str, fragment: bool) -> None:
        self.has_loose_statement = False
        self._program = program
        self._text = text
        whole = Function("", 0, 0, None, end=len(text)) if fragment else None
        program.functions += [whole] if whole else []
        self._paths = Paths(StatementReader(program, whole))
        self._macros = ShapingMacros(program.conditionals)
        self._verdicts: dict[int, list[Surroundings]] = {}
        self._in_preamble = True
        self._runtime_must_follow = False

    def read(self, tokens: list[Token]) -> None:
        paths = self._paths
        for token in self._significant(tokens):
            if token.kind == "directive":
                self._directive(Directive.of(token.text, token.start))
            elif token.kind == _GAP:
                self._verdicts[token.start] = [reader.surroundings() for reader in paths.readers]
            else:
                for reader in paths.readers:
                    reader.read(token)
                    self._in_preamble = False
                if len(paths.readers) > 1 and token.text in ";{}":
                    paths.merge()
        self._finish()

    def _significant(self, tokens: list[Token]) -> Iterator[Token]:
        """The tokens with macros expanded, and without the insides of plain statements."""
        texts = [token.text for token in tokens]
        stops = [
            n for n, (_, text, kind) in enumerate(tokens) if text in _SHAPING or kind in _NOT_CODE
        ]
        macros, index = self._macros.current, 0
        for stop in [*stops, len(tokens) - 1]:
            run = texts[index:stop]
            if run and texts[stop] == ";" and self._is_plain_statement(run):
                yield tokens[index]
                if all(reader.is_in_plain_statement for reader in self._paths.readers):
                    index = stop
                else:
                    index += 1
            while index <= stop:
                if texts[index] in macros or texts[index] == "_Pragma":
                    length, replacement = self._macro_at(tokens, index)
                    yield from replacement
                    index += length
                else:
                    yield tokens[index]
                    index += 1

    def _is_plain_statement(self, code: list[str]) -> bool:
        is_balanced = code.count("(") == code.count(")") and code.count("[") == code.count("]")
        return is_balanced and is_name(code[0]) and self._macros.current.keys().isdisjoint(code)

    def _macro_at(self, tokens: list[Token], index: int) -> tuple[int, Iterable[Token]]:
        """How many tokens a macro's use takes, and those that it stands for."""
        token, macros = tokens[index], self._macros.current
        takes_arguments = token.text == "_Pragma" or macros[token.text].parameters is not None
        call = _call_at(tokens, index) if takes_arguments else [token.text]
        code = expanded(call, macros)
        return (1, [token]) if code is None else (len(call), _as_tokens(code, token.start))

    def _directive(self, directive: Directive) -> None:
        self._paths.follow(directive)
        readers = self._paths.readers
        if readers and directive.macro:
            self._macros.follow(directive)
        elif readers and directive.word == "pragma":
            is_spelt_out = self._text.startswith("#", directive.start)
            end = directive.end if is_spelt_out else directive.start
            pragma = Pragma.of(_without_comments(directive.rest), directive.start, end)
            if self._program.obeys(pragma.text):
                self._program.pragmas.append(pragma)
                for reader in readers:
                    reader.pragma(pragma)
        elif readers and directive.word == "include":
            self._in_preamble = False
            for reader in readers:
                reader.doubt("#include")
        if readers:
            self._follow_preamble(directive)

    def _follow_preamble(self, directive: Directive) -> None:
        name = directive.macro
        if name in _RUNTIME_SWITCHES or (self._in_preamble and _FEATURE_TEST.fullmatch(name)):
            self._runtime_must_follow = True
        if not self._runtime_must_follow or self._program.conditionals.at(directive.start):
            return
        self._runtime_must_follow = False
        after_a_site = any(each.function for found in self._verdicts.values() for each in found)
        if self._paths.readers[0].depth == 0 and not after_a_site:
            line_end = LINE_END.match(self._text, directive.end)
            self._program.preamble_end = line_end.end() if line_end else directive.end

    def _finish(self) -> None:
        readers = self._paths.readers
        self.has_loose_statement = any(reader.has_loose_statement for reader in readers)
        is_balanced = all(reader.is_balanced and reader.depth == 0 for reader in readers)
        for offset, verdicts in self._verdicts.items():
            for verdict in verdicts:
                if verdict.place is Place.OUTSIDE_FUNCTION and not is_balanced:
                    verdict.place = Place.UNSCOPED  # a header's macro holds a brace
                elif verdict.place is Place.STATEMENT and _is_in_initialiser(verdict):
                    verdict.place = Place.MID_EXPRESSION
            self._program.surroundings[offset] = over_all_paths(verdicts)


def _is_in_initialiser(verdict: Surroundings) -> bool:
    """That may have come out only at the closing brace."""
    return verdict.construct is not None and verdict.construct.kind is Kind.INITIALISER


def _call_at(tokens: list[Token], index: int) -> list[str]:
    """A macro's name and its arguments; or the name alone, if a site or directive is among them."""
    call, depth = [tokens[index].text], 0
    for token in tokens[index + 1 : index + _LONGEST_CALL]:
        depth += (token.text == "(") - (token.text == ")")
        if token.kind in _NOT_CODE or (depth <= 0 and len(call) == 1):
            break
        call.append(token.text)
        if depth == 0:
            return call
    return call[:1]


def _as_tokens(code: list[str], start: int) -> Iterator[Token]:
    """A macro's expansion, with each _Pragma as the directive that it stands for."""
    index = 0
    while index < len(code):
        if code[index : index + 4 : 3] == ["_Pragma", ")"]:
            text = code[index + 2].strip('"')
            yield Token(start, f"#pragma {text}", "directive")
            index += 4
        else:
            yield Token(start, code[index], "macro")
            index += 1


def _without_comments(text: str) -> str:
    return re.sub(r" ?([(\[,:]) ?| (?=[)\]])", r"\1", " ".join(words(text)))
