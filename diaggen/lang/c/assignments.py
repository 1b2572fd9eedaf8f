"""What a statement of C assigns to."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from diaggen.lang.c.expressions import STEPPING
from diaggen.lang.c.lexer import ASSIGNING, MEMBER_ACCESS, is_name
from diaggen.lang.tokens import Token
from diaggen.lang.trees import STORES, Node, Shape

WRITING = ASSIGNING.union(STEPPING)
_PREFIXING = (Shape.CAST, Shape.ADDRESS, *STORES)
_VALUES = (Shape.LITERAL, Shape.UNARY, Shape.BINARY, Shape.ADDRESS, Shape.LIST, Shape.OPAQUE)


def chain(node: Node) -> Iterator[Node]:
    """The stores in the like of `a = b += c` or `n++`, outermost first."""
    if node.shape in STORES and node.operands[0].shape not in _VALUES:
        yield node
        if node.shape is Shape.ASSIGNMENT and node.operands[1].shape is Shape.ASSIGNMENT:
            yield from chain(node.operands[1])


def is_variable(target: Node) -> bool:
    """Whether it is a name, or a member of one, with no pointer or subscript on the way."""
    root, *steps = target.path()
    return root.shape is Shape.NAME and all(step.shape is Shape.MEMBER for step in steps)


def label_of(target: Node, tokens: Sequence[Token], variables: Container[str]) -> str:
    """Its name with its members, and with no subscripts or casts. `tokens` are its own."""
    path = re.sub(r"<.*>|\(.*\)|\[\]|\btemplate ", "", _path_of(target, tokens, variables))
    return path.removeprefix("this->").lstrip(":") or "value"


def _path_of(target: Node, tokens: Sequence[Token], variables: Container[str]) -> str:
    root, *steps = target.path()
    is_prefix = root.shape in _PREFIXING and root.operands[0].end == root.end
    if is_prefix or root.shape is Shape.STEP_AFTER:
        label = _path_of(root.operands[0], tokens, variables)
    elif root.shape is Shape.NAME:
        label = root.text
    else:  # of the names in `(base + offset)`, the first that is a variable
        inner = root.operands[0] if root.operands else root  # which may be opaque
        names = [t.text for t in tokens if inner.start <= t.start < inner.end and is_name(t.text)]
        label = next((name for name in names if name in variables), "".join(names[-1:]))
    for step in (each for each in steps if each.shape is Shape.MEMBER):
        label += ("->" if step.operands[0].text == "->" else ".") + step.text
    return label


# These two take tokens, since they are also asked about whole loops and the bodies of macros.


def only_reads(code: Sequence[str]) -> bool:
    calls = any(is_name(word) and after == "(" for word, after in pairwise(code))
    return not calls and WRITING.isdisjoint(code)


def writes(code: Sequence[str], name: str) -> bool:
    padded = ("", *code, "")
    return any(
        word == name and before not in MEMBER_ACCESS and (after in WRITING or before in STEPPING)
        for before, word, after in zip(padded, code, padded[2:], strict=False)
    )
