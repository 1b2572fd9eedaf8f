"""A file's own macros, expanded where they hide the shape of a statement."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from diaggen.lang.c.conditionals import Conditionals, Directive
from diaggen.lang.c.lexer import STATEMENT_WORDS, closing, split_at, words

_HEADING = re.compile(r"\s*[\w$]+(?:\(([^)]*)\))?")
_PASTING = re.compile(r"\s*##\s*")
_STRINGISED = re.compile(r"#\s*(\w+)")
_STRUCTURE = STATEMENT_WORDS.union(("{", "}", ";", "_Pragma", "try", "catch", "constexpr"))
_MOST_STEPS = 2000  # for one use of a macro

_ARGUMENT = "diag_argument"  # or a macro's parameter would pass for a variable of that name


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None  # None if it takes no brackets
    body: tuple[str, ...]
    quoted: frozenset[str]  # the parameters that it turns into strings
    makes_words: bool = False  # with # or ##, so that its body here is not exact

    @classmethod
    def defined_by(cls, directive: Directive) -> Macro:
        return cls.of(directive.rest)

    @classmethod
    def of(cls, definition: str) -> Macro:
        heading = _HEADING.match(definition)
        assert heading
        # What # and ## make is a string or a name, and which one does not matter here.
        pasted = _PASTING.sub("", definition[heading.end() :])
        body, quoted = _STRINGISED.sub('""', pasted), frozenset(_STRINGISED.findall(pasted))
        parameters = None
        if heading[1] is not None:
            listed = re.sub(r"(?<![\w$])\.\.\.", "__VA_ARGS__", heading[1])
            parameters = tuple(re.findall(r"[\w$]+", listed))
        makes_words = "#" in definition or "..." in (heading[1] or "")
        return cls(parameters, words(body.replace("#", " ")), quoted, makes_words)

    def substituted(self, arguments: Sequence[str]) -> list[str]:
        """Its body, given what stands between the brackets of a call."""
        names, given = self.parameters or (), split_at(arguments, ",")
        values = dict(zip(names, given, strict=False))
        if names and len(given) > len(names):
            values[names[-1]] = [word for each in given[len(names) - 1 :] for word in (",", *each)][
                1:
            ]
        return [part for word in self.body for part in values.get(word, (word,))]


def expanded(code: Sequence[str], macros: Mapping[str, Macro]) -> list[str] | None:
    """`code` with its macros replaced. None if that grows out of bounds."""
    result: list[str] = []
    pending = [(word, frozenset[str]()) for word in code]  # each with the macros that it came from
    for _ in range(_MOST_STEPS + len(code)):
        if not pending:
            return result
        word, origins = pending.pop(0)
        macro = None if word in origins else macros.get(word)
        arguments: list[str] = []
        if macro and macro.parameters is not None:
            following = [each for each, _ in pending]
            end = closing(following, 0) if following[:1] == ["("] else None
            if end is None:
                macro = None
            else:
                arguments = following[1:end]
                del pending[: end + 1]
        if macro:
            pending[:0] = [(each, origins | {word}) for each in macro.substituted(arguments)]
        else:
            result.append(word)
    return None


def definitions(directives: Iterable[Directive]) -> dict[str, list[Macro]]:
    """Every definition of every macro."""
    found: dict[str, list[Macro]] = {}
    for directive in directives:
        if directive.word == "define" and directive.macro:
            found.setdefault(directive.macro, []).append(Macro.defined_by(directive))
    return found


class MacroUses:
    """What may become of code, by any definition that the file or its headers give a macro."""

    def __init__(self, own: Mapping[str, list[Macro]], others: Mapping[str, Sequence[str]]) -> None:
        self._own = own
        self._others = others  # not yet parsed, since there are thousands
        self._parsed: dict[str, list[Macro]] = {}
        self._quotes: dict[tuple[str, int], bool] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._own or name in self._others

    def definitions(self, name: str) -> list[Macro]:
        if name not in self._parsed:
            others = map(Macro.of, self._others.get(name, ()))
            self._parsed[name] = [*self._own.get(name, ()), *others]
        return self._parsed[name]

    def behind(self, code: Iterable[str]) -> list[str]:
        """The bodies of the macros in some code, and of those in them."""
        found: list[str] = []
        names = [word for word in dict.fromkeys(code) if word in self]
        for name in names:
            for macro in self.definitions(name):
                found += [
                    *(_ARGUMENT if w in (macro.parameters or ()) else w for w in macro.body),
                    ";",
                ]
                names += [w for w in dict.fromkeys(macro.body) if w in self and w not in names]
        return found

    def quoted_in(self, code: Sequence[str]) -> Iterator[range]:
        """The stretches of some code that a macro turns into strings."""
        for index, word in enumerate(code[:-1]):
            if code[index + 1] == "(" and word in self:
                start = index + 2
                for number, argument in enumerate(
                    split_at(code[start : closing(code, index + 1)], ",")
                ):
                    if self._is_quoted(word, number):
                        yield range(start, start + len(argument))
                    start += len(argument) + 1

    def _is_quoted(self, name: str, number: int) -> bool:
        if (name, number) not in self._quotes:
            self._quotes[name, number] = False  # for a macro that names itself
            self._quotes[name, number] = any(
                self._quotes_argument(each, number) for each in self.definitions(name)
            )
        return self._quotes[name, number]

    def _quotes_argument(self, macro: Macro, number: int) -> bool:
        if not macro.parameters:  # it may be another's name
            return any(self._is_quoted(word, number) for word in macro.body[-1:])
        parameter = macro.parameters[min(number, len(macro.parameters) - 1)]
        passed_on = (macro.body[n] for stretch in self.quoted_in(macro.body) for n in stretch)
        return parameter in macro.quoted or parameter in passed_on


class ShapingMacros:
    """As a file is read, the macros that hold part of a statement and have one meaning."""

    def __init__(self, conditionals: Conditionals) -> None:
        self.current: dict[str, Macro] = {}
        self._conditionals = conditionals
        self._in_force: dict[str, list[Directive]] = {}

    def follow(self, directive: Directive) -> None:
        name, offset = directive.macro, directive.start
        # A definition stays in force in the builds that skip this directive.
        in_force = self._in_force[name] = [
            earlier
            for earlier in self._in_force.get(name, ())
            if not self._conditionals.is_compiled_with(offset, earlier.start)
        ]
        if directive.word == "define":
            in_force.append(directive)
        self.current.pop(name, None)
        if not in_force:
            return
        macro = Macro.defined_by(in_force[-1])
        is_default = any(name in each.directive.rest for each in self._conditionals.around(offset))
        is_certain = not is_default and all(Macro.defined_by(d) == macro for d in in_force[:-1])
        # A stray brace must be followed even as a guess, or all that comes after is misread.
        has_stray_brace = macro.body.count("{") != macro.body.count("}")
        if has_stray_brace or (is_certain and _shapes_statements(macro, self.current)):
            self.current[name] = macro


def _shapes_statements(macro: Macro, others: Container[str]) -> bool:
    return not macro.body or any(word in _STRUCTURE or word in others for word in macro.body)
