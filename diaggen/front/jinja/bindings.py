"""The names that a template knows at each place, worked out before Jinja has seen it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from diaggen.probes import MACRO_NAMES

_NAME = r"[^\W\d]\w*"
_STATEMENT = re.compile(r"\s*(\w*)(.*)", re.DOTALL)
_FILE_WIDE = re.compile(
    r"""\{%[-+]?\s*(?:set\s+([\w\s,()]+)|macro\s+(\w+)
                      |import\b[^%]*?\bas\s+(\w+)|from\b[^%]*?\simport\s([\w\s,]+))""",
    re.VERBOSE,
)
# For each block: what finds the names in its opening tag, and those that Jinja adds.
_BLOCKS = {
    "for": (re.compile(rf"\bin\b.*|({_NAME})", re.DOTALL), ["loop"]),
    "macro": (re.compile(rf"[(,]\s*({_NAME})"), ["varargs", "kwargs", "caller"]),
    "call": (re.compile(rf"^(?!\s*\().*|\).*|({_NAME})", re.DOTALL), []),
    "with": (re.compile(rf"({_NAME})\s*=(?!=)"), []),
    "block": (re.compile(r"$^"), ["super", "self"]),
}


class Bindings:
    def __init__(self, known: Iterable[str]) -> None:
        self._counts = Counter(known)
        self._open_blocks: list[list[str]] = []
        self.passed_on: set[str] = set()  # the names in scope at any of its includes

    def __contains__(self, name: str) -> bool:
        return name in MACRO_NAMES or self._counts[name] > 0

    def chosen_names(self) -> set[str]:
        """The names in scope that the user chose."""
        return set(+self._counts)

    def foresee(self, text: str) -> None:
        """Learn the names that are set anywhere, since a macro may use one that is set after it."""
        for match in _FILE_WIDE.finditer(text):
            names = set(re.findall(_NAME, match[match.lastindex or 0]))
            self._counts.update(names - {"as", "with", "without", "context"})

    def follow(self, statement: str) -> None:
        """Take in one `{% %}` tag, with its strings emptied."""
        match = _STATEMENT.match(statement)
        assert match
        keyword, rest = match.groups()
        if keyword in _BLOCKS:
            pattern, implied = _BLOCKS[keyword]
            names = [name for name in pattern.findall(rest) if name] + implied
            self._open_blocks.append(names)
            self._counts.update(names)
        elif keyword.removeprefix("end") in _BLOCKS and self._open_blocks:
            self._counts.subtract(self._open_blocks.pop())
        elif keyword in ("include", "extends", "import", "from"):
            self.passed_on |= self.chosen_names()
