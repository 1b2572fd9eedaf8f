"""What the names of a procedure or module are declared as."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from diaggen.lang.fortran.references import split_at
from diaggen.lang.fortran.syntax import NAME, parse, text_of, walk

DECLARATIONS = frozenset(
    """variable_declaration variable_modification use_statement implicit_statement import_statement
    parameter_statement common_statement equivalence_statement namelist_statement save_statement
    bind_statement public_statement private_statement cray_pointer_declaration""".split()
)


@dataclass(slots=True)
class Entity:
    type: str = ""  # such as `real` or `character`; `type` for a derived one
    is_array: bool = False
    is_assumed_size: bool = False
    extents: tuple[str, ...] = ()  # with no blanks
    attributes: set[str] = field(default_factory=set)  # such as `save` and `external`


@dataclass(slots=True)
class Scope:
    entities: dict[str, Entity] = field(default_factory=dict)
    imported: set[str] = field(default_factory=set)  # known, though not declared here
    is_open: bool = False  # a module or an include may bring in any name
    implicit: str = ""  # its last `implicit` statement

    def has(self, name: str) -> bool:
        return name in self.entities or name in self.imported

    @classmethod
    def opened_by(cls, keyword: str, statement: str) -> Scope:
        """That of a construct, with the names that its first statement gives."""
        scope = cls(is_open=keyword in ("fragment", "submodule", "procedure"))
        if keyword in ("associate", "select"):
            scope.imported.update(re.findall(r"([\w$]+)\s*=>", statement.lower()))
            scope.imported.update(re.findall(r"type\s*\(\s*([\w$]+)\s*\)", statement.lower()))
        elif keyword == "function":
            scope.imported.update(NAME.findall(statement.lower()))  # its result is among them
        return scope

    def declare(self, statement: str) -> None:
        node = parse(statement)
        if node is None or node.type == "include_statement":
            self.is_open = True
        elif node.type == "implicit_statement":
            self.implicit = text_of(node)
        elif node.type == "parameter_statement":
            for assignment in node.named_children:
                self._entity(assignment.named_children[0]).attributes.add("parameter")
        elif node.type == "use_statement":
            self._use(node)
        elif node.type in ("variable_declaration", "variable_modification"):
            self._variables(node)
        elif re.match(r"(?i)pointer\s*\(", statement):  # Cray's, which may parse as a call
            for pair in split_at(statement[len("pointer") :].lower(), ","):
                for name in NAME.findall(pair)[1:2]:
                    self.entities.setdefault(name, Entity()).attributes.add("pointee")
        elif node.type == "common_statement":
            for group in node.named_children:
                for each in group.named_children if group.type == "variable_group" else [group]:
                    self._entity(each).attributes.add("common")

    def _use(self, node: Node) -> None:
        self.is_open |= all(child.type != "included_items" for child in node.named_children)
        named = (each for each in walk(node) if each.type in ("identifier", "local_name"))
        self.imported.update(map(text_of, named))

    def _variables(self, node: Node) -> None:
        declared_type = node.child_by_field_name("type")
        qualifiers = [child for child in node.named_children if child.type == "type_qualifier"]
        for declarator in node.children_by_field_name("declarator"):
            entity = self._entity(declarator)
            if declared_type:
                word = text_of(declared_type.children[0])
                entity.type = "type" if word == "class" else word
            for qualifier in qualifiers:
                word = text_of(qualifier).partition("(")[0].strip()
                entity.attributes.add(word)
                if word == "intent":
                    entity.attributes.add("".join(text_of(qualifier).split()))
                if word == "dimension":
                    _shape(entity, qualifier.named_children)

    def _entity(self, declarator: Node) -> Entity:
        target = declarator.child_by_field_name("left") or declarator
        entity = self.entities.setdefault(text_of(next(_leaves(target))), Entity())
        if target is not declarator:
            entity.attributes.add("save")  # as an initial value implies
        _shape(entity, [each for each in walk(target) if each.type == "size"])
        return entity


def _leaves(node: Node) -> Iterator[Node]:
    return (each for each in walk(node) if not each.named_children)


def _shape(entity: Entity, extents: Iterable[Node]) -> None:
    for node in extents:
        entity.is_array = True
        entity.extents = tuple(split_at("".join(text_of(node).split())[1:-1], ","))
        entity.is_assumed_size = text_of(node).rstrip(" )").endswith("*")
