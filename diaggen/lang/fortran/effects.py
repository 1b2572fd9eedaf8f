"""Tells the references in an expression that are harmless from those that may change something."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from tree_sitter import Node

from diaggen.lang.fortran.program import FortranProgram
from diaggen.lang.fortran.statements import FortranStatement
from diaggen.lang.fortran.syntax import (
    NAME,
    is_assignment,
    outline,
    parse,
    parse_expression,
    text_of,
    walk,
)
from diaggen.lang.model import Statement
from diaggen.source.text import read_source
from diaggen.source.traced import Traced

_INTRINSIC = re.compile(
    r"""[acdiqz]?(?:abs|sqrt|exp|log(?:10)?|a?(?:sin|cos|tan)[hd]?|atan2d?|sign|dim|mod|n?int|conjg
                 |imag|cmplx|m(?:ax|in)[01]?|erfc?|gamma|float|prod)
      | (?:max|min)(?:val|loc|exponent)|i(?:and|or|eor|bits|bset|bclr|shftc?|fix|a?char|snan|ndex)
      | (?:[cdlr]|eo)?shift[alr]?|[lu]bound|l(?:g|l)[et]|len(?:_trim)?|selected_\w+_kind|bessel_\w+
      | ieee_(?:is_\w+|value|class|copy_sign|logb|unordered)|omp_get_\w+|c_(?:associated|sizeof)
      | real|dble|sngl|idnint|logical|ceiling|floor|modulo|merge|hypot|log_gamma|erfc_scaled|not
      | sum|product|count|any|all|dot_product|matmul|norm2|findloc|btest|parity|popcnt|leadz|trailz
      | transpose|reshape|pack|unpack|spread|transfer|size|shape|rank|storage_size|bit_size|sizeof
      | kind|huge|tiny|epsilon|digits|precision|range|radix|exponent|fraction|nearest|spacing|scale
      | allocated|associated|present|is_contiguous|trim|adjust[lr]|scan|verify|a?char|this_image""",
    re.VERBOSE,
)
# Statements that do nothing but steer:
_CONTROL = re.compile(r"(?:(?:if ?@ ?)?(?:return|continue|exit|cycle|go ?to)\b.*)?")
_ASSIGNED_OR_SECTIONED = re.compile(
    r"(?:^|\) ?)([\w$]+) ?\((?:[^()]|\([^()]*\))*\) ?=[^=]|([\w$]+) ?\([^()]*:[^:]"
)
_INCLUDE = re.compile(r"""\s*(?:include)?\s*["'<]([^"'>]+)""", re.IGNORECASE)


class Effects:
    def __init__(self, program: FortranProgram, text: Traced, include_dirs: Sequence[str]) -> None:
        self._text = text
        self._include_dirs = include_dirs
        self._following: set[str] = set()
        self._program = program
        self._harmless: dict[Statement, bool] = {}

    def first_unsafe_call(self, node: Node, construct: Statement | None) -> str:
        """The name of the first reference that is not known to be harmless, if there is one."""
        for call in walk(node):
            if call.type == "user_defined_operator":
                return text_of(call)
            if call.type != "call_expression":
                continue
            callee, arguments = call.named_children[0], call.named_children[-1].named_children
            if any(each.type == "extent_specifier" for each in arguments):
                continue
            if callee.type == "identifier" and not self._is_harmless(text_of(callee), construct):
                return text_of(callee)
            if callee.type == "derived_type_member_expression":
                name = text_of(callee.named_children[-1])
                if not arguments or name in self._bindings:
                    return name
        return ""

    def _is_harmless(self, name: str, construct: Statement | None) -> bool:
        entity = self._program.entity(name, construct)
        if entity and entity.is_array:
            return True
        if name in self._formulas and name not in self._following:
            self._following.add(name)
            nodes = [parse_expression(code) for code in self._formulas[name]]
            is_harmless = all(
                node and not self.first_unsafe_call(node, construct) for node in nodes
            )
            self._following.remove(name)
            return is_harmless
        if self._is_dummy(name, construct):
            return False
        if name in self._program.procedures:
            return all(map(self._keeps_to_itself, self._program.procedures[name]))
        if entity and (entity.type == "procedure" or "external" in entity.attributes):
            return False
        return name in self._arrays or _INTRINSIC.fullmatch(name) is not None

    def _is_dummy(self, name: str, construct: Statement | None) -> bool:
        """Whether it is an argument, and so any procedure at all."""
        function = construct.function if construct else None
        headings = self._program.procedures.get(function.name, []) if function else []
        is_pure = any(
            "pure" in h.function.qualifiers
            for h in self._program.procedures.get(name, [])
            if h.function
        )
        arguments = (each.text.lower().partition("(")[2] for each in headings)
        return not is_pure and any(name in NAME.findall(each) for each in arguments)

    @cached_property
    def _formulas(self) -> dict[str, list[str]]:
        """What each statement function and macro stands for."""
        found = defaultdict(list)
        for statement in self._program.in_order:
            if statement.keyword == "statement function":
                found[NAME.findall(statement.text.lower())[0]].append(
                    statement.text.partition("=")[2]
                )
        for directive in self._program.directives:
            if directive.word == "define":
                body = re.sub(r"^\s*\w+(?:\([^)]*\))?", "", directive.rest)
                found[directive.macro.lower()].append(body)
        return dict(found)

    def _keeps_to_itself(self, heading: FortranStatement) -> bool:
        """Whether a procedure is pure, or could have been declared so."""
        assert heading.function
        words = heading.function.qualifiers
        if "impure" not in words and words & {"pure", "elemental"}:
            return True
        if heading.parent and heading.parent.keyword == "interface":
            return False
        if heading not in self._harmless:
            self._harmless[heading] = True  # for recursion
            body = self._program.between(heading.start + 1, heading.end)
            self._harmless[heading] = all(self._is_local(each, heading) for each in body)
        return self._harmless[heading]

    def _is_local(self, statement: FortranStatement, heading: FortranStatement) -> bool:
        text, outlined = statement.text, outline(statement.text)
        if statement.declares:
            return outlined != "save"
        if statement.keyword == "clause":
            text = re.sub(r"(?i)^else ?if", "if", text) if "then" in outlined else "continue"
        node = parse(text)
        if node is None or self.first_unsafe_call(node, statement.parent):
            return False
        target = node.named_children[-1] if node.type == "if_statement" else node
        if is_assignment(outline(text_of(target))):
            return self._is_own(NAME.findall(text_of(target))[0], heading)
        return bool(statement.keyword) or _CONTROL.fullmatch(outlined) is not None

    def _is_own(self, name: str, heading: FortranStatement) -> bool:
        assert heading.function
        result = re.search(r"result ?\( ?([\w$]+)", heading.text.lower())
        if name == (result[1] if result else heading.function.name):
            return True
        entity = next(self._program.scopes(heading)).entities.get(name)
        is_dummy = name in NAME.findall(heading.text.lower())
        return bool(
            entity and not is_dummy and not entity.attributes & {"save", "common", "pointer"}
        )

    @cached_property
    def _arrays(self) -> set[str]:
        """Names that the file uses as only an array can be used, wherever they were declared."""
        names = _included_arrays(self._program, self._text, self._include_dirs)
        for statement in self._program.in_order:
            text = " ".join(statement.text.lower().split())
            names.update(a or b for a, b in _ASSIGNED_OR_SECTIONED.findall(text))
            if statement.keyword == "module":
                entities = next(self._program.scopes(statement)).entities
                names.update(name for name, entity in entities.items() if entity.is_array)
        return names

    @cached_property
    def _bindings(self) -> set[str]:
        """The names of type-bound procedures and procedure components."""
        in_types = (
            each for each in self._program.in_order if each.parent and each.parent.keyword == "type"
        )
        texts = (each.text.lower() for each in in_types)
        return {
            name
            for text in texts
            if text.startswith(("procedure", "generic"))
            for name in NAME.findall(text)
        }


def _included_arrays(
    program: FortranProgram, text: Traced, include_dirs: Sequence[str]
) -> set[str]:
    """The arrays that the file's includes declare, such as those of its common blocks."""
    starts = [each.end - len(each.rest) for each in program.directives if each.word == "include"]
    starts += [each.start for each in program.in_order if each.text.lower().startswith("include")]
    arrays: set[str] = set()
    for start in starts:
        name = _INCLUDE.match(text, start)
        folders = (
            os.path.dirname(text.position(start).source.name),
            *include_dirs,
        )
        paths = (os.path.join(folder, name[1]) for folder in folders if name)
        if path := next(filter(os.path.isfile, paths), None):
            included = FortranProgram(read_source(path).text, [], True, program.fixed_form)
            entities = next(included.scopes(included.children[None][0])).entities
            arrays.update(name for name, entity in entities.items() if entity.is_array)
    return arrays
