"""Guesses from a statement's head: its tokens so far, with a closed bracket as one token.

System headers are not read, so a name may be a type, a variable or a macro.
"""

from __future__ import annotations

import re
from itertools import pairwise

from diaggen.lang.c import templates
from diaggen.lang.c.lexer import ASSIGNING, ATTRIBUTES, RECORD_WORDS, TYPE_WORDS, is_name
from diaggen.lang.model import Kind

ROUND, SQUARE, CURLY, ATTRIBUTE = "()", "[]", "{}", "[[]]"
_OPENS_SOMETHING = re.compile("BEGIN|START|KERNEL|FUNC|PROC|ROUTINE|ENTRY")


def is_only_macros(head: list[str]) -> bool:
    """Whether it may be macros that need no `;`."""
    return is_name(head[0]) and all(word == ROUND or is_name(word) for word in head)


def is_unfinished(head: list[str]) -> bool:
    """Whether a block cannot end with it."""
    return bool(head) and not (is_only_macros(head) and head[0].isupper())


def may_open_function(head: list[str]) -> bool:
    """Whether a declaration starts like `BEGIN_KERNEL(name) int x` or `BEGIN_KERNEL x[0] = 1`."""
    if len(head) < 3 or not is_name(head[0]) or head[0].startswith("__"):
        return False
    return head[1] == ROUND or bool(_OPENS_SOMETHING.search(head[0]))


def may_start_lambda(head: list[str]) -> bool:
    """Whether a `[` after it would not be a subscript or an extent."""
    last = head[-1] if head else ""
    return not (is_name(last) or last in TYPE_WORDS or last in (SQUARE, ">", "*", "&", "delete"))


def ends_in_macro_lambda(head: list[str], is_argument: bool) -> bool:
    """Whether a brace after it follows the like of `f(n, MY_LAMBDA(int i)`, as no other can."""
    if ROUND not in head or "new" in head:
        return False
    brackets = len(head) - 1 - head[::-1].index(ROUND)
    before, after = head[:brackets], head[brackets + 1 :]
    is_heading = not after or after[0] in ("mutable", "noexcept", "->")
    is_operand = before[-2:-1] == ["="] or (is_argument and len(before) == 1)
    return is_heading and is_operand and is_name(before[-1]) and before[-1] != "decltype"


def is_label(head: list[str]) -> bool:
    """Whether a `:` after it, in a function, ends a label."""
    return head.count("?") <= head.count(":") and RECORD_WORDS.isdisjoint(head)


def _initialises_member(head: list[str]) -> bool:
    """Whether a brace after it follows the like of `Grid() : nx`."""
    if ":" not in head or head[-1] in (ROUND, CURLY, "..."):
        return False
    return ROUND in head[: head.index(":")]


def function_name(head: list[str]) -> str:
    if "operator" in head:
        return "".join(head[head.index("operator") :][:2])
    head = _without_template_arguments(head, only_parameters=False)
    if ":" in head and ROUND in head[: head.index(":")]:
        head = head[: head.index(":")]  # without a constructor's initialisers
    called = (word for word, following in pairwise(head) if following == ROUND)
    names = [word for word in called if is_name(word) and word not in ATTRIBUTES]
    # A macro among the qualifiers is told from the name by its capitals.
    return next((name for name in names if not name.isupper()), names[0] if names else "")


def scope_names(head: list[str]) -> tuple[str, ...]:
    """The `a` and `b` of `namespace a::b`, or the `Grid` of `class EXPORTED Grid final : Base`."""
    head = _without_template_arguments(head, only_parameters=False)
    head = [word for word in head[: head.index(":") if ":" in head else None] if word != "final"]
    if not head or not is_name(head[-1]) or head[-1] == "namespace":
        return ()
    return (*_qualifiers(head, len(head) - 1), head[-1])


def function_qualifiers(head: list[str]) -> tuple[str, ...]:
    """The `Grid` of `void Grid<T>::step()`."""
    name = "operator" if "operator" in head else function_name(head)
    head = _without_template_arguments(head, only_parameters=False)
    head = [word for word in head if word != "~"]
    ends = (n for n, word in enumerate(head) if word == name and head[n + 1 : n + 2] != ["::"])
    return _qualifiers(head, next(ends, 0))


def _qualifiers(head: list[str], name: int) -> tuple[str, ...]:
    start = name
    while start > 1 and head[start - 1] == "::" and is_name(head[start - 2]):
        start -= 2
    return tuple(head[start:name:2])


def old_style_name(head: list[str]) -> str:
    """The `f` of `int f(a) float a;`."""
    brackets = head.index(ROUND) if ROUND in head else len(head)
    return function_name(head[: brackets + 1]) if len(head) > brackets + 2 else ""


def brace_kind(head: list[str], in_function: bool) -> Kind:
    """What a `{` after a head that is not empty opens, if it is not a lambda's body."""
    head = _without_template_arguments(head, only_parameters=True)
    if not head:
        return Kind.BLOCK
    if head[-1] in ASSIGNING or head[-1] == "return":
        return Kind.INITIALISER
    if "namespace" in head or head[-2:-1] == ["extern"]:
        return Kind.SCOPE
    if _defines_record(head):
        return Kind.INITIALISER if "enum" in head else Kind.SCOPE
    if not in_function and ROUND in head:
        return Kind.INITIALISER if _initialises_member(head) else Kind.BLOCK
    if not ASSIGNING.isdisjoint(head) or head[0] == "return":
        return Kind.INITIALISER
    after_macro = ROUND in head or head[-1].isupper() or len(head) == 1
    return Kind.BLOCK if after_macro or head[-1] == ATTRIBUTE else Kind.INITIALISER


def _defines_record(head: list[str]) -> bool:
    records = [index for index, word in enumerate(head) if word in RECORD_WORDS]
    if not records or "=" in head:
        return False
    before, after = head[: records[-1]], head[records[-1] + 1 :]
    if after[1:2] == [ROUND]:
        after = after[2:]  # an attribute, such as __align__(16)
    return before[-1:] != ["->"] and ROUND not in after


def _without_template_arguments(head: list[str], only_parameters: bool) -> list[str]:
    if "<" not in head:
        return head
    kept, index = [], 0
    while index < len(head):
        is_dropped = not only_parameters or head[index - 1 : index] == ["template"]
        if head[index] == "<" and is_dropped:
            index = templates.partner(head, index) or len(head)
        else:
            kept.append(head[index])
        index += 1
    return kept
