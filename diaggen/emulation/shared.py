"""Declarations of shared memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from diaggen.emulation.bodies import Body
from diaggen.emulation.code import Change, Code
from diaggen.lang.c import templates
from diaggen.lang.c.lexer import is_name
from diaggen.templating import builtin_macros

_BEFORE_DECLARATION = ("", ";", "{", "}", ":")
_AFTER_NAME = ("[", ",", ";", "__attribute__")


def shared_memory(code: Code, bodies: Sequence[Body]) -> Iterator[Change]:
    for marker in code.find("__shared__"):
        start = marker
        while code.word(start - 1) not in _BEFORE_DECLARATION:
            start -= 1
        end = next((each for each in code.outermost(marker) if code.words[each] == ";"), None)
        if end is not None:
            is_local = any(body.holds(marker) for body in bodies)
            yield from _declaration(code, start, marker, end, is_local)


def _declaration(code: Code, start: int, marker: int, end: int, is_local: bool) -> Iterator[Change]:
    macros = builtin_macros("emulation.j2")
    outer = {code.words[each]: each for each in _outside_brackets(code, start, end)}
    declarators = list(_declarators(code, start, end))
    names = [code.words[name] for name, _ in declarators]
    if "extern" not in outer:
        # nvcc too gives each thread its own copy of a union that has no name.
        yield code.replace(marker, "static" if names and "static" not in outer else "")
        yield code.replace(end, ";" + macros.shared(names, is_local))
        return
    yield code.replace(marker, "")
    if is_local:  # where gcc ignores an assembler's name, if the function is a template
        yield code.replace(outer["extern"], "typedef")
        yield from (code.replace(n, macros.type_of(code.words[n])) for n, _ in declarators)
        yield code.replace(end, ";" + macros.dynamic_shared(names))
    else:
        yield from (code.before(past, macros.dynamic_shared_label()) for _, past in declarators)


def _declarators(code: Code, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The index of each name, and that of the token after its extents."""
    for index in _outside_brackets(code, start, end):
        word = code.words[index]
        name = index + 2 if code.words[index : index + 2] == ["(", "*"] else index
        past = code.past(index)
        if is_name(code.word(name)) and code.word(past) in _AFTER_NAME and not word.endswith("__"):
            while code.words[past] == "[":
                past = code.past(past)
            if code.word(past) in (",", ";") or code.word(code.past(past + 1)) in (",", ";"):
                yield name, past


def _outside_brackets(code: Code, start: int, end: int) -> Iterator[int]:
    """Those of templates too."""
    return (start + each for each in templates.outside_arguments(code.words[start:end]))
