"""What each of CUDA's atomics stores, as a term."""

from __future__ import annotations

from collections.abc import Sequence

from diaggen.lang.legend import ONE, Op, Term, number, type_term

_OPERATORS = {"Add": "+", "Sub": "-", "And": "&", "Or": "|", "Xor": "^"}


def stored_by_atomic(operation: str, old: Term, given: Sequence[Term]) -> Term:
    def binary(operator: str, left: Term, right: Term) -> Term:
        return Term(Op.BINARY, operator, (left, right))

    zero = number("0", type_term("u32"))
    if operation in _OPERATORS:
        return binary(_OPERATORS[operation], old, given[0])
    if operation in ("Min", "Max"):
        return Term(Op.MATHS, operation.lower(), (old, given[0]))
    if operation == "CAS":
        return Term(Op.CHOICE, "", (binary("==", old, given[0]), given[-1], old))
    if operation == "Inc":
        return Term(Op.CHOICE, "", (binary(">=", old, given[0]), zero, binary("+", old, ONE)))
    if operation == "Dec":
        wraps = binary("||", binary("==", old, zero), binary(">", old, given[0]))
        return Term(Op.CHOICE, "", (wraps, given[0], binary("-", old, ONE)))
    return given[0]
