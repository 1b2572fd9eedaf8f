"""Variables in the device's memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise

from diaggen.emulation.bodies import OuterDeclaration
from diaggen.emulation.code import Change, Code
from diaggen.lang.c import templates
from diaggen.lang.c.lexer import RECORD_WORDS
from diaggen.templating import builtin_macros

MEMORIES = ("__constant__", "__managed__")
_KEEP_THEIR_LINKAGE = frozenset(
    "static extern template inline constexpr __shared__ __host__ __global__ typedef".split()
)


def own_variables(code: Code, declarations: Iterable[OuterDeclaration]) -> Iterator[Change]:
    """Without -rdc, each file has its own, even of a name that another file has too."""
    declared_extern: set[str] = set()
    for each in declarations:
        words = code.words[each.start : each.end]
        if each.function or {"__device__", *MEMORIES}.isdisjoint(words):
            continue
        head = [words[index] for index in templates.outside_arguments(words)]
        head = head[: head.index("=")] if "=" in head else head
        names = {word for word, after in pairwise([*head, ","]) if after in ("[", ",")} - {"["}
        if "extern" in head:
            declared_extern |= names
        is_function = any(b == "(" and a != "__attribute__" for a, b in pairwise(head))
        is_member = not RECORD_WORDS.isdisjoint(each.scope) or head[-2:-1] == ["::"]
        if is_function or is_member or code.word(each.end) != ";":
            continue
        if _KEEP_THEIR_LINKAGE.isdisjoint(head) and not names & declared_extern:
            yield code.before(each.start, builtin_macros("emulation.j2").own_variable())
