"""Tells from a statement's tokens what it assigns to."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from diaggen.lang.c.lexer import ASSIGNING, CLOSER, MEMBER_ACCESS, closing, is_name

STEPPING = frozenset(("++", "--"))
WRITING = ASSIGNING | STEPPING
_CLOSERS = frozenset(CLOSER.values())


def outer_indices(code: Sequence[str]) -> Iterator[int]:
    """Those of the tokens that no bracket encloses. An opening bracket stands for its pair."""
    depth = 0
    for index, word in enumerate(code):
        if not depth:
            yield index
        depth += (word in CLOSER) - (word in _CLOSERS)


def template_arguments_end(code: Sequence[str], opening: int) -> int | None:
    """The index of the `>` that closes a `<`, if the two look like a template's brackets."""
    depth, index = 0, opening
    while index < len(code):
        word = code[index]
        if word in CLOSER:
            index = closing(code, index) or len(code)
        elif word in (";", "?", "||", *ASSIGNING):
            return None
        depth += (word == "<") - (0 if word.strip(">") else len(word))
        if depth <= 0:
            return index
        index += 1
    return None


def list_items(code: Sequence[str]) -> list[range]:
    """The parts of a comma list. A comma among template arguments divides nothing."""
    items, start, skipped = [], 0, 0
    for index in outer_indices(code):
        if index < skipped:
            continue
        if code[index] == "<" and index and is_name(code[index - 1]):
            skipped = template_arguments_end(code, index) or 0
        elif code[index] == ",":
            items.append(range(start, index))
            start = index + 1
    return [*items, range(start, len(code))]


def target_end(code: Sequence[str], start: int = 0) -> int:
    """The index after an operand that could be assigned to; or `start`, if none begins there."""
    index = start
    while index < len(code) and code[index] in ("*", "::", *STEPPING):
        index += 1
    is_operand = False
    while index < len(code):
        word = code[index]
        if word in ("(", "[") and (is_operand or word == "("):
            end = closing(code, index)
            if end is None:
                return start
            # `*(float *)bytes`
            is_cast = not is_operand and code[start] == "*" and code[end - 1] == "*"
            is_operand, index = not is_cast, end
        elif word == "<" and is_operand and (end := template_arguments_end(code, index)):
            if code[end + 1 : end + 2] not in (["("], ["::"]):
                break
            index = end
        elif word in MEMBER_ACCESS and is_operand:
            is_operand = False
        elif is_name(word) and not is_operand:
            is_operand = word != "template"
        elif word == "&" and not is_operand and index > start:
            pass
        elif not (word in STEPPING and is_operand and code[start] == "*"):
            break
        index += 1
    return index if is_operand else start


def targets(code: Sequence[str]) -> list[range]:
    """Those of an assignment, of a chain of them, or of a `++` or `--`; outermost first."""
    if code and code[0] in STEPPING:
        return [range(1, len(code))] if target_end(code, 1) == len(code) > 1 else []
    found: list[range] = []
    start = 0
    while start < (end := target_end(code, start)) < len(code):
        if code[end] in STEPPING and end == len(code) - 1 and not found:
            return [range(end)]
        if code[end] not in ASSIGNING:
            break
        found.append(range(start, end))
        start = end + 1
    return found


def is_variable(target: Sequence[str]) -> bool:
    """Whether it is a name, or a member of one, with no pointer or subscript on the way."""
    return all(map(is_name, target[::2])) and all(word == "." for word in target[1::2])


def only_reads(target: Sequence[str]) -> bool:
    calls = any(is_name(word) and after == "(" for word, after in pairwise(target))
    return not calls and WRITING.isdisjoint(target)


def writes(code: Sequence[str], name: str) -> bool:
    padded = ("", *code, "")
    return any(
        word == name and before not in MEMBER_ACCESS and (after in WRITING or before in STEPPING)
        for before, word, after in zip(padded, code, padded[2:], strict=False)
    )


def label_of(target: Sequence[str], variables: Container[str]) -> str:
    """Its name with its members, and with no subscripts or casts."""
    path: list[str] = []
    for index in outer_indices(target):
        word = target[index]
        is_member = bool(path) and path[-1] in MEMBER_ACCESS
        if word == "(" and (not path or path[-1].endswith("_cast")):
            inner = target[index + 1 : closing(target, index)]
            names = [each for each in inner if is_name(each) or each == "this"]
            is_type = inner[-1:] == ["*"]
            chosen = [name for name in names if name in variables] or names[-1:]
            path = [] if is_type else chosen[:1]
        elif (word in MEMBER_ACCESS and path) or (is_name(word) and (not path or is_member)):
            path.append(word)
    return "".join(path).removeprefix("this->") or "value"
