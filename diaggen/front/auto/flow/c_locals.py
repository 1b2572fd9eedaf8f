"""Tells a C function's own scalars from its memory.

A scalar is its own if every change of it is recorded. Then its reads need no events, since its
value is that of its last write. Any variable that might change unseen is traced as memory is.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from diaggen.front.auto.flow.c_pieces import SET_ONCE, Piece, Purpose, effects_of, ungrouped
from diaggen.front.auto.flow.chart import Variables, is_region
from diaggen.lang.c import library
from diaggen.lang.c.assignments import WRITING
from diaggen.lang.c.declarations import Declaration, Declarator, Locals
from diaggen.lang.c.expansion import Expanded
from diaggen.lang.c.lexer import MEMBER_ACCESS, is_name, words
from diaggen.lang.c.macros import MacroUses
from diaggen.lang.c.program import CProgram
from diaggen.lang.c.templates import outside_arguments
from diaggen.lang.model import Function, Statement
from diaggen.lang.trees import STORES, Node, Shape
from diaggen.probes import Callees

_BEFORE_BARE = frozenset("( , { [ = : ? ;".split())
_AFTER_BARE = frozenset(") , } : ;".split())
_BEFORE_CHANGED = frozenset("& ++ -- >>".split())
_CONTAINERS = frozenset("vector array valarray deque unique_ptr".split())
_OF_A_THREAD = ("thread_local", "_Thread_local", "__thread")
_AFTER_CHANGED = WRITING.union(". ( { :".split())


class Ownership:
    def __init__(self, locals_: Locals, macros: MacroUses, callees: Callees, is_cpp: bool) -> None:
        self._locals = locals_
        self._macros = macros
        self._callees = callees
        self._is_cpp = is_cpp
        self._has_overloads = any(name.startswith("operator") for name in callees)
        self._changed: set[str] = set()  # perhaps, by code that is not traced
        self._addressed: set[str] = set()  # whose address traced code needs

    def declaration(self, name: str, statement: Statement) -> Declaration | None:
        """One in the statement's own function, and not in one around that."""
        found = self._locals.at(name, statement.start)
        return found if found and found.function is statement.function else None

    def is_own(self, declaration: Declaration) -> bool:
        declarator = declaration.declarator
        is_pointer = "*" in declarator.indirection
        if declarator.extents or "&" in declarator.indirection:
            return False
        if not SET_ONCE.isdisjoint(declarator.specifiers) or declarator.name in self._addressed:
            return False
        if not is_pointer and "volatile" in declarator.specifiers:
            return False
        if self._has_overloads and not is_scalar(declarator):
            return False
        is_constant = "const" in declarator.specifiers and not is_pointer
        return is_constant or declarator.name not in self._changed

    def note_untraced(self, code: Sequence[str]) -> None:
        """Judges code that has no tree by what stands beside each name."""
        padded = (";", *code, ";", *self._macros.behind(code), ";")
        for before, word, after in zip(padded, padded[1:], padded[2:], strict=False):
            if word in self._locals.declared and before not in MEMBER_ACCESS:
                is_bare = before in _BEFORE_BARE and (
                    after in _AFTER_BARE or (before, after) == (",", "]")
                )
                if is_bare or before in _BEFORE_CHANGED or after in _AFTER_CHANGED:
                    self._changed.add(word)

    def note_shared(self, names: Iterable[str]) -> None:
        """Those that a lambda, or another thread, may reach."""
        self._changed.update(names)

    def note_piece(self, piece: Piece, statement: Statement, is_parallel: bool) -> None:
        code = piece.code
        if not code:
            return
        seen = effects_of(code.tree) if piece.purpose is Purpose.EFFECT else ()
        stores = {each for each in seen if code.span(each)}
        if piece.declarator and not is_scalar(piece.declarator) and not piece.has_equals:
            arguments = ungrouped(code.tree)  # of a constructor
            is_several = arguments.shape is Shape.SEQUENCE
            self._changed.update(_bare_names(arguments.operands if is_several else [arguments]))
        for node in code.tree.walk():
            if node.shape in STORES:
                targets = list(_bare_names(node.operands[:1]))
                is_plain = node in stores and ungrouped(node.operands[0]).shape is Shape.NAME
                if not is_plain or (is_parallel and self._is_from_outside(targets[0], statement)):
                    self._changed.update(targets)
            else:
                self._note_use(node, code, statement)

    def _is_from_outside(self, name: str, statement: Statement) -> bool:
        """Whether it is declared outside the parallel region that a statement is in."""
        declaration = self.declaration(name, statement)
        region = next(each for each in statement.lineage() if is_region(each))
        return not declaration or declaration.start <= region.start

    def _note_use(self, node: Node, code: Expanded, statement: Statement) -> None:
        operands = node.operands
        if node.shape is Shape.OPAQUE or (node.shape is Shape.NAME and code.is_macro(node.text)):
            self.note_untraced([each.text for each in code.tokens_of(node)])
        elif node.shape in (Shape.ADDRESS, Shape.MEMBER) or is_reference_cast(node):
            self._addressed.update(_bare_names(operands))
        elif node.shape in (Shape.ELEMENT, Shape.DEREFERENCE):
            for name in _bare_names(operands[:1]):
                found = self.declaration(name, statement)
                if found and self._is_cpp and "*" not in found.declarator.indirection:
                    self._addressed.add(name)
        elif node.shape is Shape.CALL:
            self._note_call(node, code)
        elif self._is_cpp and (node.shape is Shape.LIST or node.text == ">>"):
            self._changed.update(_bare_names(operands[node.text == ">>" :]))

    def _note_call(self, call: Node, code: Expanded) -> None:
        callee, *arguments = call.operands
        name = callee_name(callee)
        self._changed.update(_bare_names([callee]) if self._is_cpp else ())
        if is_built_in(name) or code.is_macro(callee.text):
            self.note_untraced([each.text for each in code.tokens_of(call)])
        elif name in self._callees and name not in self._locals.declared:
            changeable = self._callees[name].changeable
            passed = (each for at, each in enumerate(arguments) if at in changeable)
            self._addressed.update(_bare_names(passed))
        elif self._is_cpp and not library.takes_values(name):
            self._changed.update(_bare_names(arguments))


def variables_of(locals_: Locals, program: CProgram, function: Function) -> Variables:
    names, views, saved, around = [], [], [], list(function.lineage())
    references = ["this"] if function.outermost.owners else []
    declarers: dict[str, Function] = {}
    for name, declarations in locals_.declared.items():
        own = [each for each in declarations if each.function in around]
        spelling = {w for e in own for w in (*e.declarator.indirection, *e.declarator.specifiers)}
        if own and spelling.isdisjoint(("&", "extern")):
            names.append(name)
            views += [name] * any(_may_be_view(each, locals_, program) for each in own)
            saved += [name] * ("static" in spelling and spelling.isdisjoint(_OF_A_THREAD))
        elif "&" in spelling:
            references.append(name)
        declarer = next((each for each in around if each in (e.function for e in own)), function)
        declarers |= {name: declarer} if declarer is not function else {}
    return Variables(names, views, saved, references, declarers)


def _may_be_view(declaration: Declaration, locals_: Locals, program: CProgram) -> bool:
    """An object is none if it is a container of the library's, or is made from numbers alone."""
    declarator = declaration.declarator
    if is_scalar(declarator) or not _CONTAINERS.isdisjoint(declarator.specifiers):
        return False
    if declaration.function and declaration.start < declaration.function.body:
        return True
    code = program.words_between(declaration.start, declaration.end)
    code = code[: code.index(";")] if ";" in code else code
    given = code[code.index(declarator.name) + 1 :] if declarator.name in code else code
    used = (locals_.at(each, declaration.start) for each in given if is_name(each))
    return not all(e and is_scalar(e.declarator) and not e.declarator.indirection for e in used)


def is_scalar(declarator: Declarator) -> bool:
    """Whether its declaration shows that it is no class."""
    specifiers = [each for each in declarator.specifiers if each not in SET_ONCE]
    is_number = library.built_in_type(specifiers) or "char" in specifiers or "double" in specifiers
    return "*" in declarator.indirection or bool(is_number)


def is_built_in(name: str) -> bool:
    """Whether it is one of the compiler's functions, whose arguments may have to be constants."""
    return name.startswith(("__builtin", "__atomic", "__sync_", "_mm")) and not library.maths_name(
        name
    )


def is_reference_cast(node: Node) -> bool:
    return node.shape is Shape.CAST and node.text.endswith("&")


def callee_name(callee: Node) -> str:
    """Without its object, its namespace or its template arguments."""
    callee = ungrouped(callee)
    if callee.shape not in (Shape.NAME, Shape.MEMBER):
        return ""
    parts = words(callee.text)
    names = [parts[n] for n in outside_arguments(parts) if is_name(parts[n])]
    return names[-1] if names else ""


def inner_functions(function: Function) -> list[Function]:
    """An outermost function, and its lambdas."""
    found = (each.function for each in function.statements)
    return list(dict.fromkeys([function, *filter(None, found)]))


def _bare_names(nodes: Iterable[Node]) -> Iterator[str]:
    """The variables that these may be, as they stand."""
    for node in map(ungrouped, nodes):
        if node.shape is Shape.NAME:
            yield node.text
        elif node.shape is Shape.CHOICE:
            yield from _bare_names(node.operands[1:])
        elif node.shape is Shape.SEQUENCE:
            yield from _bare_names(node.operands[-1:])
        elif node.shape in (Shape.ASSIGNMENT, Shape.STEP_BEFORE):
            yield from _bare_names(node.operands[:1])
