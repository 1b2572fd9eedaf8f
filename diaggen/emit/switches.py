"""Settles the conditionals and macros of generated Fortran that no preprocessor will read.

Turning the preprocessor on instead would change the user's own strings, comments and names.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

_DIRECTIVE = re.compile(r"#(\w+) *(.*)")
_STRING_OR_NAME = re.compile(r"""'[^']*'|"[^"]*"|\w+""")


class Switches:
    """Knows only the directives that templates/probes/ has."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._given = given
        self._own: dict[str, str] = {}

    def settled(self, text: str) -> str:
        lines, is_taken = [], [True]
        for line in text.split("\n"):
            directive = _DIRECTIVE.match(line)
            word, rest = directive.groups() if directive else ("", "")
            if word in ("if", "ifdef", "ifndef"):
                is_taken.append(self._holds(word, rest))
            elif word == "else":
                is_taken[-1] = not is_taken[-1]
            elif word == "endif":
                is_taken.pop()
            elif all(is_taken) and word == "define":
                name, _, value = rest.partition(" ")
                self._own[name] = _replaced(value, {**self._given, **self._own})
            elif all(is_taken) and not word:
                lines.append(_replaced(line, self._own))
        return "\n".join(lines)

    def _holds(self, word: str, condition: str) -> bool:
        if word != "if":
            return (condition in self._given) == (word == "ifdef")
        tests = re.findall(r"(!?)defined\((\w+)\)", condition)
        return bool(tests) and all((name in self._given) != bool(no) for no, name in tests)


def _replaced(code: str, macros: Mapping[str, str]) -> str:
    return _STRING_OR_NAME.sub(lambda each: macros.get(each[0], each[0]), code)
