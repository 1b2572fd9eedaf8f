"""Finds code that would change the program's state, and only where its probe fires.

It follows calls and macros into the file and its local headers. It cannot see into overloaded
operators or constructors, and takes them as harmless.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from diaggen.checker.c.effect_scan import ACTS, WRITES, Effect, Scan
from diaggen.checker.c.expressions import is_malformed
from diaggen.checker.c.file_scope import FileScope
from diaggen.checker.c.library import COLLECTIVE, HARMLESS_FUNCTION, OPENCL_ATOMIC
from diaggen.checker.subject import Subject
from diaggen.lang.c.declarations import Declaration, Locals
from diaggen.lang.c.lexer import RECORD_WORDS, closing, words
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import UNCLOSED, Function, Kind
from diaggen.lang.placing import PlacedProbe
from diaggen.source.diagnostics import Code, Diagnostic, abridge
from diaggen.targets import TARGETS

_NAMES_A_TYPE = RECORD_WORDS.union(("typename", "using"))
_NO_PLAIN_READ = WRITES | ACTS | {"(", "{"}
_PURE = re.compile(r"(?:__attribute__ \( \(|gnu ::) _*(?:pure|const)")
_MAP = r"^(?!.*const).*\b(?:unordered_)?map$"  # whose [] inserts
_STREAM = r"stream$|^c(?:in|out|err)$"
_MEMBER = (["."], ["->"])
_DEEPEST = 30  # calls


def check_effects(subject: Subject, scope: FileScope) -> Iterator[Diagnostic]:
    effects = _Effects(scope, in_opencl=subject.options.target == TARGETS["opencl"])
    for placed in subject.probes:
        for code in placed.code():
            effect = None if is_malformed(code) else effects.of_probe(code, placed)
            if not effect:
                continue
            position = placed.site.call.position(code)
            if effect.is_certain:
                message = (
                    f"`{abridge(code)}` has a side effect (`{effect.culprit}`), "
                    "which would happen only when the probe fires"
                )
                mend = (
                    "did you mean `==`?"
                    if effect.culprit == "="
                    else "do it in a statement of its own"
                )
                yield position.diagnose(Code.SIDE_EFFECT, message, mend)
            else:
                message = f"`{effect.culprit}` {effect.reason}, and runs only when the probe fires"
                mend = "put the value in a variable, and probe that"
                yield position.diagnose(Code.UNCERTAIN_EFFECT, message, mend).as_doubt()


class _Effects:
    def __init__(self, scope: FileScope, in_opencl: bool) -> None:
        self.scope = scope
        self._in_opencl = in_opencl
        self._expressions: dict[str, Effect | None] = {}
        self._callees: dict[str, Effect | None] = {}
        self._depth = 0

    def of_probe(self, code: str, placed: PlacedProbe) -> Effect | None:
        """Judges what the code does to the variables around it, and then the rest."""
        parts, function = list(words(code)), placed.surroundings.function
        for index, (name, following) in enumerate(pairwise(parts)):
            if (
                not function
                or following not in ("(", "[", "<<", ">>")
                or parts[index - 1 : index] in _MEMBER
            ):
                continue
            local = self.scope.locals_of(function)
            declaration = local.at(name, placed.site.start)
            kind = " ".join(declaration.declarator.specifiers) if declaration else name
            if following == "(" and self._is_assigned_through(name, local):
                parts[index] = "float"  # an element of a matrix, so as harmless as a cast
            elif following == "(" and declaration:
                if self._may_act(declaration, function):
                    return Effect(name, False)
                parts[index] = "float"
            elif re.search(_MAP if following == "[" else _STREAM, kind):
                return Effect(name + following, False)
        effect = self.of_expression(" ".join(parts))
        if effect and effect.culprit in WRITES and "{" in parts:
            # Within its own braces, the code may be writing to what it has declared there.
            is_certain = effect.is_certain and self._is_variable(effect.written, placed)
            return effect._replace(is_certain=is_certain)
        return effect

    def _is_variable(self, name: str, placed: PlacedProbe) -> bool:
        """Whether the program has one of that name where the probe stands."""
        function = placed.surroundings.function
        local = self.scope.locals_of(function).at(name, placed.site.start) if function else None
        return local is not None or name in self.scope.variables

    def _is_assigned_through(self, name: str, local: Locals) -> bool:
        for start in local.uses.get(name, ()):
            code = self.scope.program.words_between(start, start + 500)
            end = closing(code, 1) if code[1:2] == ["("] else None
            if end and not WRITES.isdisjoint(code[end + 1 : end + 2]):
                return True
        return False

    def _may_act(self, callee: Declaration, function: Function) -> bool:
        """Whether calling a variable may: it is no harmless lambda, nor of a harmless class."""
        program, statements = self.scope.program, function.outermost.statements
        ends = [
            each.end
            for each in statements
            if each.start == callee.start and each.kind is Kind.SIMPLE
        ]
        code = program.words_between(callee.start, ends[0] - 1) if ends else []
        if code[:1] in (["auto"], ["const"]) and "=" in code and code[-1] == "}":
            return self.of_expression(" ".join(code[code.index("=") + 1 :])) is not None
        is_own_class = not self._types.isdisjoint(callee.declarator.specifiers)
        return not is_own_class or self.of_call("operator()") is not None

    def of_expression(self, code: str) -> Effect | None:
        if code not in self._expressions:
            self._expressions[code] = None  # for a macro that names itself
            if _NO_PLAIN_READ.isdisjoint(words(code)):
                found = next(filter(None, map(self.of_macro, words(code))), None)
            else:
                program = CProgram(f"void f() {{ ({code}\n); }}")
                found = Scan(self, program, program.functions[0], is_probe=True).effect()
            self._expressions[code] = found
        return self._expressions[code]

    def of_macro(self, name: str) -> Effect | None:
        bodies = (" ".join(macro.body) for macro in self.scope.macros(name))
        return Effect(name, False) if any(map(self.of_expression, bodies)) else None

    def of_call(self, name: str) -> Effect | None:
        if name not in self._callees:
            self._callees[name] = None  # for recursion
            self._depth += 1
            self._callees[name] = self._of_callee(name)
            self._depth -= 1
        return self._callees[name]

    def _of_callee(self, name: str) -> Effect | None:
        if self._in_opencl and OPENCL_ATOMIC.fullmatch(name):
            return Effect(name, True)
        if COLLECTIVE.fullmatch(name):
            return Effect(name, False, "waits for threads that may not come")
        if self.scope.macros(name) or name in self._types or name in self._declared_pure:
            return None
        if definitions := self._functions.get(name):
            scans = (Scan(self, *each, is_probe=False).effect() for each in definitions)
            return Effect(name, False) if self._depth > _DEEPEST or any(scans) else None
        if HARMLESS_FUNCTION.fullmatch(name):
            return None
        return Effect(name, False, "may change something, as its code is not in sight")

    @cached_property
    def _functions(self) -> dict[str, list[tuple[CProgram, Function]]]:
        found = defaultdict(list)
        for program in self.scope.programs:
            for function in program.functions:
                if function.end != UNCLOSED:
                    found[function.name].append((program, function))
        return found

    @cached_property
    def _types(self) -> set[str]:
        names: set[str] = set()
        for program in self.scope.programs:
            code = [token.text for token in program.tokens]
            in_typedef = False
            for previous, word in zip(["", *code], code, strict=False):
                if previous in _NAMES_A_TYPE:
                    names.add(word)
                elif in_typedef and word == ";":
                    names.add(previous)
                in_typedef = word == "typedef" or (in_typedef and word != ";")
        return names

    @cached_property
    def _declared_pure(self) -> set[str]:
        names: set[str] = set()
        for program in self.scope.programs:
            for statement in program.statements:
                code = program.words_between(statement.start, statement.end)[:200]
                if statement.kind is Kind.SIMPLE and _PURE.search(" ".join(code)):
                    names.update(word for word, following in pairwise(code) if following == "(")
        return names
