"""The lines at which a report may place a bug, and be right."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from yardstick.pairs import Bug, Pair

Line = tuple[str, int]  # a file's name, and a number from 1

_ENDS_STATEMENT = re.compile(r"(?:^|[;{}:]|^#.*|^(?:if|for|else|while)\b.*\)|\belse)\s*(?://.*)?$")


def right_lines(pair: Pair, bug: Bug, all_bugs: Sequence[Bug]) -> set[Line]:
    """Those that it changed, its `also`, and its `twin` in the reference."""
    planted, file = pair.planted(all_bugs), pair.file_of(bug)
    without = pair.planted([each for each in all_bugs if each is not bug])
    lines = {(file, number) for number in _changed(without[file], planted[file])}
    for name in planted.keys() - {pair.reference.source}:
        lines |= {(name, n) for each in bug.also for n in _lines_with(each, planted[name])}
    for name, number in list(lines):
        if not name.lower().endswith(".f90"):
            lines.add((name, _start_of_statement(planted[name].splitlines(), number)))
    if bug.twin:
        source = pair.reference.source
        lines |= {(source, number) for number in _lines_with(bug.twin, planted[source])}
    return lines


def _changed(before: str, after: str) -> Iterator[int]:
    """For lines that are gone, it gives their neighbours."""
    old, new = before.splitlines(), after.splitlines()
    code = [number for number, line in enumerate(new, 1) if re.match(r"\s*[^\s/{};]", line)]
    for change, _, _, start, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if change != "equal":
            yield from range(start + 1, end + 1)
            if not any(start < number <= end for number in code):
                yield from [number for number in code if number <= start][-1:]
                yield from [number for number in code if number > end][:1]


def _lines_with(snippet: str, text: str) -> Iterator[int]:
    for found in re.finditer(re.escape(snippet.strip()), text):
        yield text.count("\n", 0, found.start()) + 1


def _start_of_statement(lines: Sequence[str], number: int) -> int:
    while number > 1 and not _ENDS_STATEMENT.search(lines[number - 2].strip()):
        number -= 1
    return number
