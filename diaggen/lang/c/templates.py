"""The angle brackets of C++ templates, which only their surroundings tell from comparisons."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from diaggen.lang.c.lexer import ASSIGNING, CLOSER, CLOSERS, outer_indices

# Outside round brackets, these are far likelier to stand between two comparisons.
UNLIKE_ARGUMENTS = ASSIGNING | {"?", "||"}
_LONGEST = 1000  # tokens


def closes_arguments(word: str) -> bool:
    return word in (">", ">>", ">>>")


def partner(code: Sequence[str], bracket: int, stops: Container[str] = ()) -> int | None:
    """The index of the `>` that closes a `<`, or the reverse; unless one of `stops` comes first."""
    direction = 1 if code[bracket] == "<" else -1
    angles = others = 0
    for index in range(bracket, bracket + direction * _LONGEST, direction):
        word = code[index] if 0 <= index < len(code) else ";"
        others += direction * ((word in CLOSER) - (word in CLOSERS))
        if word == ";" or others < 0 or (not others and word in stops):
            return None
        if not others:
            angles += direction * ((word == "<") - len(word) * closes_arguments(word))
            if angles <= 0:
                return index
    return None


def are_balanced(arguments: Sequence[str]) -> bool:
    """Whether a `>>` that closes them has not closed too much."""
    outer = [arguments[index] for index in outer_indices(arguments)]
    return outer.count("<") == sum(map(len, filter(closes_arguments, outer)))


def outside_arguments(code: Sequence[str], stops: Container[str] = ()) -> Iterator[int]:
    """The indices of the tokens that no bracket encloses. An opening one stands for its pair."""
    depth, resumes = 0, 0
    for index, word in enumerate(code):
        if index < resumes:
            continue
        if not depth:
            yield index
            if word == "<" and index and code[index - 1].isidentifier():
                resumes = (partner(code, index, stops) or index) + 1
        depth += (word in CLOSER) - (word in CLOSERS)


def list_items(code: Sequence[str]) -> list[range]:
    """The parts of a comma list. A comma among template arguments divides nothing."""
    commas = [index for index in outside_arguments(code, UNLIKE_ARGUMENTS) if code[index] == ","]
    starts, ends = [0, *(comma + 1 for comma in commas)], [*commas, len(code)]
    return [range(start, end) for start, end in zip(starts, ends, strict=True)]


def is_launch(code: Sequence[str]) -> bool:
    """Whether a statement launches a kernel itself, and not from a lambda that it holds."""
    if code.count("<<<") != 1:
        return False
    opening = code.index("<<<")
    return ">>>" in code[opening:] and "{" not in code[:opening]
