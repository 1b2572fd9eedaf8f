"""Variables that are in scope, and still cannot be probed as they stand."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from diaggen.checker.c.file_scope import FileScope
from diaggen.checker.c.library import BUILT_IN
from diaggen.checker.c.names import free_names
from diaggen.checker.regions import closed_regions, unlisted
from diaggen.checker.subject import Subject
from diaggen.lang.c.declarations import Declarator, bracketed
from diaggen.lang.c.lexer import QUALIFIERS, TYPE_WORDS, closing, is_name, split_at, words
from diaggen.lang.model import UNCLOSED, Function
from diaggen.lang.placing import PlacedProbe
from diaggen.source.diagnostics import Code, Diagnostic, abridge

_NEEDS_NO_CAPTURE = frozenset(("static", "extern", "constexpr", "thread_local", "__shared__"))


def check_variables(subject: Subject, scope: FileScope) -> Iterator[Diagnostic]:
    for placed in subject.probes:
        function = placed.surroundings.function
        if function and function.outermost.end == UNCLOSED:
            continue
        yield from _arrays(placed, scope)
        if function:
            yield from _conditional_variables(placed, function, scope)
        if function and function.is_lambda:
            yield from (found.as_doubt() for found in _captures(placed, function, scope))
        if closed_regions(placed.surroundings):
            findings = unlisted(placed, _variables(placed, scope), scope.program)
            yield from (found.as_doubt() for found in findings)


def _names(placed: PlacedProbe) -> list[str]:
    weather = placed.probe.weather
    implied = ["k"] if weather and weather.subscript.startswith("[k") else []
    return list(dict.fromkeys([n for code in placed.code() for n, _ in free_names(code)] + implied))


def _declarators(name: str, placed: PlacedProbe, scope: FileScope) -> list[Declarator]:
    function = placed.surroundings.function
    local = scope.locals_of(function).at(name, placed.site.start) if function else None
    if local:
        return [local.declarator]
    return scope.variables.get(name) or scope.variables.get(f".{name}", [])


def _variables(placed: PlacedProbe, scope: FileScope) -> list[str]:
    found = ((name, _declarators(name, placed, scope)) for name in _names(placed))
    return [name for name, each in found if each and "constexpr" not in each[0].specifiers]


def _arrays(placed: PlacedProbe, scope: FileScope) -> Iterator[Diagnostic]:
    probe = placed.probe
    for code in probe.expressions:
        name, subscripts = _last_name_and_subscripts(code)
        subscripts += bool(probe.weather and probe.weather.subscript)
        declarators = _declarators(name, placed, scope) if name else []
        if (
            probe.length
            and declarators
            and all(_is_number(each, subscripts) for each in declarators)
        ):
            message = f"`{abridge(code)}` is one number, so it takes no count"
            yield placed.site.call.position(code).diagnose(
                Code.ARRAY, message, "give it a probe of its own"
            )
        if not declarators or any(len(each.extents) <= subscripts for each in declarators):
            continue
        left, position = declarators[0].extents[subscripts:], placed.site.call.position(code)
        if not probe.length or len(left) > 1:
            what = "the address of each row" if probe.length else "its address"
            message = f"`{abridge(code)}` is an array, so this probe gives {what}"
            row = abridge(code) + "[0]" * len(left[1:])
            mend = f'for its elements, write DIAG("{row}", count="{left[-1] or "n"}")'
            yield position.diagnose(Code.ARRAY, message, mend).as_doubt(unless=bool(probe.length))
        elif left[0].isdecimal() and probe.length.isdecimal() and int(probe.length) > int(left[0]):
            message = f"`{abridge(code)}` has only {left[0]} elements"
            yield position.diagnose(Code.ARRAY, message, "lower the count")


def _is_number(declarator: Declarator, subscripts: int) -> bool:
    depth = len(declarator.extents) + declarator.indirection.count("*")
    return depth == subscripts and TYPE_WORDS.difference(["auto"]).issuperset(
        declarator.specifiers[-1:]
    )


def _conditional_variables(
    placed: PlacedProbe, function: Function, scope: FileScope
) -> Iterator[Diagnostic]:
    """Those that only some of the builds which have the probe declare."""
    conditionals, local = scope.program.conditionals, scope.locals_of(function)
    if not conditionals.between(function.outermost.start, placed.site.start):
        return
    assumed = {branch.directive.test for branch in conditionals.around(placed.site.start)}
    for name in _names(placed):
        declarations = local.anywhere(name)
        if len(declarations) != 1 or name in scope.names:
            continue
        # If the function uses it wherever the probe is, the conditions must agree.
        if any(
            conditionals.is_compiled_with(use, placed.site.start)
            for use in local.uses.get(name, ())
        ):
            continue
        for branch in conditionals.around(declarations[0].start):
            if branch.directive.test not in assumed and "DEBUGOUTPUT" not in branch.directive.rest:
                condition = abridge(f"#{branch.directive.word}{branch.directive.rest}")
                message = f"`{name}` is declared only under `{condition}`"
                mend = "put the probe under the same condition"
                position = placed.site.call.position(name)
                yield position.diagnose(Code.OUT_OF_SCOPE, message, mend).as_doubt()


@lru_cache(maxsize=1024)
def _last_name_and_subscripts(code: str) -> tuple[str, int]:
    """`a[i][j]` gives ("a", 2), and `s.b` gives (".b", 0). Any other form gives no name."""
    parts = words(code)
    name, subscripts, index = parts[0], 0, 1
    while index < len(parts) and is_name(parts[0]):
        if parts[index] == "[":
            subscripts, index = subscripts + 1, (closing(parts, index) or len(parts)) + 1
        elif parts[index] in (".", "->") and index + 1 < len(parts):
            name, subscripts, index = f".{parts[index + 1]}", 0, index + 2
        else:
            return "", 0
    return name, subscripts


def _captures(placed: PlacedProbe, innermost: Function, scope: FileScope) -> Iterator[Diagnostic]:
    for name in _names(placed):
        for function in innermost.lineage():
            problem = _capture_problem(name, function, placed, scope) if function.is_lambda else ""
            if problem:
                mend = f"name `{name}` among the lambda's captures, or probe it outside the lambda"
                position = placed.site.call.position(name)
                yield position.diagnose(Code.CAPTURE, problem.format(f"`{name}`"), mend)
                break


def _capture_problem(name: str, function: Function, placed: PlacedProbe, scope: FileScope) -> str:
    """What goes wrong if a lambda is made to use a name."""
    program, local = scope.program, scope.locals_of(function)
    declaration = local.at(name, placed.site.start)
    is_member = not declaration and f".{name}" in scope.variables and name not in scope.variables
    if not is_member and (not declaration or declaration.start >= function.start):
        return ""
    declarator = declaration.declarator if declaration else scope.variables[f".{name}"][0]
    captures = split_at(bracketed(program.words_between(function.start, function.body), 0), ",")
    default = "".join(captures[0]) if captures[0] in (["="], ["&"]) else ""
    is_listed = any(("this" if is_member else name) in each[:2] for each in captures)
    if is_listed or _NEEDS_NO_CAPTURE.intersection(declarator.specifiers):
        return ""

    uses = [at for at in local.uses.get(name, ()) if function.body <= at < function.end]
    on_device = "__device__" in function.qualifiers and not function.outermost.on_device
    if on_device and default and not is_member and _is_first_capture(uses, function, placed, scope):
        return "nvcc cannot have an extended lambda first capture {} under `if constexpr` or #if"
    if uses:
        return ""
    if not default:
        is_constant = "const" in declarator.specifiers and "int" in declarator.specifiers
        return "" if is_constant and not is_member else "the lambda does not capture {}"
    if is_member:
        return "{} would be read through the host's `this`" if on_device else ""
    if default == "=" and not _is_plain(declarator):
        return "this probe would make the lambda copy {}"
    return ""


def _is_first_capture(
    uses: list[int], function: Function, placed: PlacedProbe, scope: FileScope
) -> bool:
    """Whether a probe stands in conditional code, and no use has come before that code."""
    starts = [
        each.start for each in placed.surroundings.constructs() if each.keyword == "if constexpr"
    ]
    branches = scope.program.conditionals.around(placed.site.start)
    starts += [each.directive.start for each in branches if each.directive.start > function.body]
    return bool(starts) and all(at > min(starts) for at in uses)


def _is_plain(declarator: Declarator) -> bool:
    """Whether a copy of it is sure to be nothing but bytes."""
    types = [word for word in declarator.specifiers if word not in QUALIFIERS]
    is_number = all(
        word != "auto" and (word in TYPE_WORDS or BUILT_IN.fullmatch(word)) for word in types
    )
    return "*" in declarator.indirection or is_number
