"""Parses Fortran with tree-sitter, a statement at a time.

A whole file often has no one parse: an #if may cut a statement or choose between two openings
of a loop, and the grammar knows little of fixed form. So each statement is put in a frame that
makes it a program, and one that does not parse spoils no other.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import tree_sitter_fortran
from tree_sitter import Language, Node, Parser

from diaggen.lang.model import Kind
from diaggen.source.text import decode, encode

NAME = re.compile(r"(?<![\w$])[A-Za-z_][\w$]*")
_INNERMOST_BRACKETS = re.compile(r"\([^()]*\)|\[[^][]*\]")
_ASSIGNMENT = re.compile(r"[\w$]+(?:\s*@|\s*%\s*[\w$]+)*\s*=[^,]*")
END = re.compile(
    r"""end\ ?(?:(subroutine|function|program|procedure|(?:sub)?module|block\ ?data|interface|type
                |enum|if|select|where|forall|do|associate|block|critical|team)\ ?[\w$]*\ ?@?)?""",
    re.VERBOSE,
)
_TYPE = r"(?:doubleprecision|doublecomplex|real|integer|logical|complex|character)(?:\*\d+)?"
# In a statement with no blanks, a word that free form needs one after:
_PREFIX = re.compile(
    rf"(?:recursive|impure|pure|elemental|{_TYPE})(?=\w*(?:subroutine|function\w+\())", re.I
)
_KEYWORD = re.compile(
    rf"{_TYPE}|do\d*|subroutine|function|program|module|use|implicit|dimension|common|external"
    r"|save|data|call|goto|print|stop|return",
    re.IGNORECASE,
)
_LONGEST = 100_000  # characters
_IN_PROCEDURE = "subroutine s\n{}\nend subroutine\n"


class Form(NamedTuple):
    """A kind of statement that opens a construct."""

    keyword: str
    kind: Kind
    start: str  # a pattern for the statement, with `@` for each pair of brackets
    frame: str


def _inner(keyword: str, kind: Kind, start: str, rest: str = "") -> Form:
    closing = f"{{}}\n{rest}\nend {keyword.split()[0]}"
    return Form(keyword, kind, start, _IN_PROCEDURE.format(closing))


def _outer(keyword: str, kind: Kind, start: str) -> Form:
    return Form(keyword, kind, start, f"{{}}\nend {keyword}\n")


PROCEDURES = (
    _outer("subroutine", Kind.BLOCK, r"[\w@ ]*\bsubroutine [\w$]+ ?(?:@.*)?"),
    _outer("function", Kind.BLOCK, r"[\w@* ]*\bfunction [\w$]+ ?@.*"),
    _outer("program", Kind.BLOCK, r"program [\w$]+"),
    Form("procedure", Kind.BLOCK, r"module procedure \w+", "module m\ncontains\n{}\nend\nend\n"),
)
_FORMS = (
    *PROCEDURES,
    _outer("module", Kind.SCOPE, r"module [\w$]+"),
    _outer("submodule", Kind.SCOPE, r"submodule ?@ ?\w+"),
    _outer("block data", Kind.SCOPE, r"block ?data(?: \w+)?"),
    _inner("interface", Kind.SCOPE, r"(?:abstract )?interface(?: \w+ ?@?)?"),
    _inner("type", Kind.SCOPE, r"type(?! is ?@)(?: ?,.*::| ?::| ) ?[\w$]+ ?@?"),
    _inner("enum", Kind.SCOPE, r"enum ?,.*"),
    _inner("if", Kind.BRANCH, r"if ?@ ?then"),
    _inner("select", Kind.BRANCH, r"select ?case ?@", "case default"),
    _inner("select", Kind.BRANCH, r"select ?type ?@", "class default"),
    _inner("select", Kind.BRANCH, r"select ?rank ?@", "rank default"),
    _inner("where", Kind.BRANCH, r"where ?@"),
    _inner("forall", Kind.LOOP, r"forall ?@"),
    _inner("do concurrent", Kind.LOOP, r"do ?concurrent ?@.*"),
    _inner("do", Kind.LOOP, r"do(?: .*|while ?@)?"),
    _inner("associate", Kind.BLOCK, r"associate ?@"),
    _inner("block", Kind.BLOCK, r"block"),
    _inner("critical", Kind.BLOCK, r"critical ?@?"),
    _inner("team", Kind.BLOCK, r"change ?team ?@"),
)
_ANY_FORM = re.compile("|".join(f"({form.start})" for form in _FORMS))


def outline(statement: str) -> str:
    """A statement in lower case and with single spaces, with `@` for each pair of brackets."""
    text, count = " ".join(statement.lower().split()), 1
    while count:
        text, count = _INNERMOST_BRACKETS.subn("@", text)
    return text


def is_assignment(outlined: str) -> bool:
    return _ASSIGNMENT.fullmatch(outlined) is not None


def form_of(outlined: str) -> Form | None:
    match = _ANY_FORM.fullmatch(outlined)
    return _FORMS[match.lastindex - 1] if match and match.lastindex else None


@lru_cache(maxsize=4096)
def parse(statement: str) -> Node | None:
    """The node of a statement, or of the construct that it opens. None if it does not parse."""
    if len(statement) > _LONGEST:
        return None
    outlined = outline(statement)
    form = None if is_assignment(outlined) else form_of(outlined)
    before, after = (form.frame if form else _IN_PROCEDURE).split("{}")
    node = _parser().parse(encode(before + statement + after)).root_node
    if node.has_error:
        return None
    while node.start_byte < len(before) or not node.parent:
        inner = node.first_named_child_for_byte(len(before))
        if inner is None:
            return None
        node = inner
    return node


def is_macro_like(node: Node) -> bool:
    """Whether a statement is just `NAME` or `NAME(...)`, which the grammar takes for a macro."""
    return node.type in ("identifier", "call_expression")


def with_blanks(statement: str) -> str:
    """A fixed-form statement, in which blanks mean nothing, as free form would have it."""
    outlined = outline(statement)
    if is_assignment(outlined) or form_of(outlined) or END.fullmatch(outlined):
        return statement
    node = parse(statement)
    if node and not is_macro_like(node):
        return statement
    parts, rest = [], "".join(statement.split())
    if is_assignment(outline(rest)):
        return rest
    while prefix := _PREFIX.match(rest):
        parts.append(prefix[0])
        rest = rest[prefix.end() :]
    keyword = _KEYWORD.match(rest)
    end = keyword.end() if keyword else 0
    return re.sub("(?i)^double", "double ", " ".join([*parts, rest[:end], rest[end:]]).strip())


def parse_expression(code: str) -> Node | None:
    node = parse(f"x = ({code})")
    value = node.child_by_field_name("right") if node else None
    is_whole = value and value.type == "parenthesized_expression"
    return value.named_children[0] if value and is_whole else None


def on_one_line(code: str) -> str:
    """An expression without its line ends and continuation marks."""
    return re.sub(r"\s*&?\s*[\r\n]\s*&?", " ", code).strip()


def free_names(expression: Node, called: bool = True) -> list[str]:
    """The names that an expression needs from its scope, with or without those before a `(`."""
    nodes = list(walk(expression))
    bound = {text_of(n.named_children[0]) for n in nodes if n.type == "loop_control_expression"}
    kinds = ("keyword_argument", "number_literal", *(() if called else ("call_expression",)))
    skipped = {n.named_children[0] for n in nodes if n.type in kinds and n.named_children}
    names = (text_of(n) for n in nodes if n.type == "identifier" and n not in skipped)
    return [name for name in dict.fromkeys(names) if name not in bound]


def text_of(node: Node) -> str:
    """In lower case, as names are compared."""
    return decode(node.text or b"").lower()


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_fortran.language()))
