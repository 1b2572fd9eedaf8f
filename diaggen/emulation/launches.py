"""Kernels and their launches."""

from __future__ import annotations

from collections.abc import Iterator

from diaggen.emulation.bodies import Body
from diaggen.emulation.code import Change, Code
from diaggen.emulation.operands import start_of_operand
from diaggen.lang.c import templates
from diaggen.templating import builtin_macros

_LAUNCHERS = ("cudaLaunchKernel", "cudaLaunchCooperativeKernel")
_NAMES_OF_FUNCTION = ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")
_NAMED_CASTS = ("reinterpret_cast", "static_cast")


def launches(code: Code) -> Iterator[Change]:
    for opening in code.find("<<<", "<<"):
        is_spaced = code.words[opening] == "<<"
        if code.word(opening - 1) == "operator" or (is_spaced and code.word(opening + 1) != "<"):
            continue
        first = opening + 2 if is_spaced else opening + 1
        if arguments := _arguments_after_configuration(code, first):
            yield from _launch(code, opening, first, arguments)
    for call in code.find(*_LAUNCHERS):
        if code.word(call + 1) == "(":
            yield from _without_cast_to_void(code, call + 2)


def _arguments_after_configuration(code: Code, first: int) -> int | None:
    brackets = 0
    for index in code.outermost(first):
        word = code.words[index]
        if word == ";" or (word == "(" and brackets >= 3):
            return index if word == "(" and index in code.partner else None
        brackets = brackets + len(word) if templates.closes_arguments(word) else 0
    return None


def _launch(code: Code, opening: int, first: int, arguments: int) -> Iterator[Change]:
    start, end = code.tokens[first - 1].end, code.tokens[arguments].start
    configuration = code.text[start:end]
    for _ in range(3):
        before, _, after = configuration.rpartition(">")
        configuration = before + after
    macros = builtin_macros("emulation.j2")
    yield code.before(start_of_operand(code, opening), macros.launch(configuration))
    yield Change(code.tokens[opening].start, end, "")
    yield code.after(code.partner[arguments], ")")


def _without_cast_to_void(code: Code, start: int) -> list[Change]:
    is_named = code.word(start) in _NAMED_CASTS
    first = start + 2 if is_named else start + 1
    for pointer in ["void", "*"], ["const", "void", "*"], ["void", "const", "*"]:
        end = first + len(pointer)
        brackets = code.word(first - 1) + code.word(end)
        if code.words[first:end] == pointer and brackets == ("<>" if is_named else "()"):
            return code.remove(start, end + 1)
    return []


def kernel(code: Code, body: Body) -> Iterator[Change]:
    """Its body becomes a lambda, which each thread calls."""
    macros = builtin_macros("emulation.j2")
    head = code.words[body.head : body.opening]
    bounds = ""
    if "__launch_bounds__" in head:
        opening = body.head + head.index("__launch_bounds__") + 1
        bounds = " ".join(code.words[opening + 1 : code.past(opening) - 1])
    uses = [n for n in range(body.opening, body.closing) if code.words[n] in _NAMES_OF_FUNCTION]
    names = sorted({code.words[each] for each in uses})
    yield code.after(body.opening, macros.kernel_start(names, bounds))
    yield from (code.replace(each, macros.name_of_kernel(code.words[each])) for each in uses)
    yield code.replace(body.closing, macros.kernel_end())
