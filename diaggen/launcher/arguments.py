"""Divides a compiler's words into arguments, by the table of options."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from diaggen.launcher.option_table import (
    ABBREVIATIONS,
    DEPENDENCY_ROLES,
    FOLDER_ROLES,
    OPTIONS,
    Role,
    Takes,
)

# The longest first, so that -include is not taken for -i with a value.
_JOINED = sorted((name for name, row in OPTIONS.items() if Takes.JOINED in row[1]), key=len)[::-1]
_REWRITTEN = {*FOLDER_ROLES, Role.FORCED_HEADER, Role.PRECOMPILED_HEADER, *DEPENDENCY_ROLES}
_ONE_WORD_CARRIERS = ("-Xpreprocessor", "-Xclang")
_DEEPEST_NESTING = 20  # of response files
_RESPONSE_WORD = re.compile(r"""(?:\\.|'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|\S)+""", re.DOTALL)
_QUOTING = re.compile(r"""\\(.)|(['"])((?:\\.|(?!\2).)*)\2""", re.DOTALL)


class Argument:
    """An option with its value, or an input."""

    def __init__(
        self, role: Role, name: str, value: str, words: list[str], carrier: str = ""
    ) -> None:
        self.role = role
        self.name = name
        self.value = value
        self.carrier = carrier  # the option that it came in, such as -Xcompiler
        self.uncarried_words = words

    @property
    def words(self) -> list[str]:
        if self.carrier in _ONE_WORD_CARRIERS:
            return [each for word in self.uncarried_words for each in (self.carrier, word)]
        if self.carrier == "-Wp,":
            return [self.carrier + ",".join(self.uncarried_words)]
        return (
            [self.carrier, ",".join(self.uncarried_words)] if self.carrier else self.uncarried_words
        )

    @property
    def is_file(self) -> bool:
        """An input that names none is the value of an option that is not in the table."""
        return self.role is Role.INPUT and os.path.isfile(self.value)

    def with_value(self, value: str) -> Argument:
        """Spelt as it was, since a wrapper script may know only `-Ifolder`."""
        *others, last = self.uncarried_words
        words = [*others, last.removesuffix(self.value) + value]
        return Argument(self.role, self.name, value, words, self.carrier)


def read_arguments(words: list[str]) -> list[Argument]:
    """With what a carrier holds as arguments of their own, if any of them may need rewriting."""
    arguments: list[Argument] = []
    for carrier, group in _by_carrier(list(_divided(words))):
        inner = list(_divided([w for each in group for w in carried(each)], carrier))
        arguments += inner if any(each.role in _REWRITTEN for each in inner) else group
    return arguments


def unfolded(words: list[str], depth: int = 0) -> Iterator[str]:
    """With the words of each response file in place of its name."""
    pending = iter(words)
    for word in pending:
        name, equals, value = word.partition("=")
        if name in OPTIONS and OPTIONS[name][0] is Role.OPTIONS_FILE:
            paths = (value if equals else next(pending, "")).split(",")
        else:
            paths = [word[1:]] if word.startswith("@") else []
        if paths and depth < _DEEPEST_NESTING and all(map(os.path.isfile, paths)):
            yield from unfolded([each for path in paths for each in _words_in(path)], depth + 1)
        else:
            yield word  # the compiler will say what is wrong with it


def as_response_file(words: list[str]) -> bytes:
    escaped = (re.sub(r'["\\]', r"\\\g<0>", word) for word in words)
    return os.fsencode("".join(f'"{word}"\n' for word in escaped))


def _words_in(path: str) -> list[str]:
    def unquoted(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"(?s)\\(.)", r"\1", match[3])

    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return [_QUOTING.sub(unquoted, word) for word in _RESPONSE_WORD.findall(file.read())]


def _divided(words: list[str], carrier: str = "") -> Iterator[Argument]:
    pending = (each for word in words for each in ABBREVIATIONS.get(word, [word]))
    for word in pending:
        name, value = _name_and_value(word)
        role, takes = OPTIONS.get(name, (Role.OTHER, Takes.NOTHING))
        if word in ("-MD", "-MMD") and carrier in ("-Wp,", "-Xpreprocessor"):
            role, takes = OPTIONS["-MF"]  # unlike the driver's, the preprocessor's own names a file
        if word == "-" or not word.startswith("-"):
            yield Argument(Role.OTHER if carrier else Role.INPUT, "", word, [word], carrier)
        elif word == name and Takes.NEXT in takes:
            rest = [each for each in [next(pending, None)] if each is not None]
            yield Argument(role, name, "".join(rest), [word, *rest], carrier)
        else:
            yield Argument(role, name, value, [word], carrier)


def _name_and_value(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if name in OPTIONS and (not equals or Takes.EQUALS in OPTIONS[name][1]):
        return name, value
    name = next((each for each in _JOINED if word.startswith(each)), word)
    return name, word[len(name) :]


def _by_carrier(arguments: list[Argument]) -> Iterator[tuple[str, list[Argument]]]:
    """Each argument alone, but a run of one carrier together: an option may span several."""
    index = 0
    while index < len(arguments):
        first, end = arguments[index], index + 1
        carrier = first.name if first.role is Role.CARRIER else ""
        while carrier and end < len(arguments) and arguments[end].name == carrier:
            end += 1
        yield carrier, arguments[index:end]
        index = end


def carried(argument: Argument) -> list[str]:
    if argument.role is not Role.CARRIER:
        return []
    if argument.name in _ONE_WORD_CARRIERS:
        return [argument.value]
    if argument.name == "-Wp,":
        return argument.value.split(",")
    return re.findall(r'(?:\\.|"[^"]*"|[^\s,])+', argument.value)
