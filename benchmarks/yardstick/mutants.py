"""Makes bugs at random in any port, in the proportions of the kinds that people report."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from diaggen.lang.c.lexer import lex
from diaggen.lang.c.program import CProgram
from yardstick.pairs import KINDS, Bug, Pair

_ASSIGNMENT = r"[\w*][^;=\n(){}]*[-+*/]?= [^;]*;"
_SUBSCRIPT = r"[^][=;\n]*\]"
# For each kind, patterns whose first group is replaced. A compiler's fault has no such form.
_MUTATIONS = {
    "race": [
        (r"(__sync(?:threads|warp)\(\);)", ";"),
        (r"(?m)^ *(atomicAdd\(&([^;,]*), ([^;]*)\);)", r"\2 += \3;"),
    ],
    "stale": [(r"(cudaMemcpy\w*\([^;]*\);)", ";")],
    "index": [
        (r"(?<!const )(?<=[=+*(-] )\w+\[[^][\n]*[a-z][^][\n]*(\])", " + 1]"),
        (r"(?<=[=+*(-] )\w+\[[^][\n]*[a-z][^][\n]*(\])", " - 1]"),
        (rf"( \+ )(?={_SUBSCRIPT})", " - "),
        (rf"( - )(?={_SUBSCRIPT})", " + "),
        (r"(?:threadIdx|blockIdx|blockDim)(\.x)", ".y"),
        (r"(?:threadIdx|blockIdx|blockDim)(\.y)", ".x"),
    ],
    "statement": [
        (rf"(?m)^ *(?!\w+ [\w*&])({_ASSIGNMENT})", ";"),
        (r"(?m)^ *([\w*][^;=\n(){}]* [-+*]= [^;]*;)", r"\1 \1"),
    ],
    "bounds": [
        (r"(?:if|for|while) \([^\n]*?( < )", " <= "),
        (r"(?:if|for|while) \([^\n]*?( <= )", " < "),
        (r"(?:if|for|while) \([^\n]*?( >= )", " > "),
        (r"for \(int \w+ = (0);", "1"),
    ],
    "unwritten": [(r"(?m)^ *(\w+(?:\[[^\n=]*\])+ = 0(?:\.0*f?)?;)", ";")],
    "precision": [(r"(?m)^ *(?:const )?(double)(?= \w+ =)", "float"), (r"/ \d+(\.0f?)\b", "")],
    "overflow": [(r"(?m)^ *(?:const )?(int|unsigned|long long)(?= \w+ =)", "signed char")],
    "formula": [
        (rf"= [^;\n]*?( \+ )(?!{_SUBSCRIPT})", " - "),
        (rf"= [^;\n]*?( - )(?!{_SUBSCRIPT})", " + "),
        (rf"= [^;\n]*?( \* )(?!{_SUBSCRIPT})", " / "),
        (r"( \+= )", " = "),
    ],
    "launch": [(r"( \+ [\w.]+ - 1)\) /", "")],
}


def mutants(pair: Pair, count: int, seed: int) -> list[Bug]:
    chance = random.Random(f"{seed} {pair.name}")
    possible = {kind: list(_possible(pair, kind)) for kind in _MUTATIONS}
    chosen: list[Bug] = []
    while len(chosen) < count and (kinds := [kind for kind in possible if possible[kind]]):
        [kind] = chance.choices(kinds, [KINDS[each] for each in kinds])
        chosen.append(possible[kind].pop(chance.randrange(len(possible[kind]))))
    return chosen


def _possible(pair: Pair, kind: str) -> Iterator[Bug]:
    text = pair.sources[pair.port.source]
    globs = [pair.port.function, *pair.port.callees]
    ported = [f for f in CProgram(text).functions if any(fnmatchcase(f.name, g) for g in globs)]
    comments = [token for token in lex(text) if token.kind == "comment"]
    for number, (pattern, replacement) in enumerate(_MUTATIONS[kind]):
        for found in re.finditer(pattern, text):
            start = found.start(1)
            is_code = not any(each.start <= start < each.end for each in comments)
            if is_code and any(each.body < start < each.end for each in ported):
                name = f"{kind}-{number}-at-{start}"
                yield Bug(name, kind, found[1], found.expand(replacement), offset=start)
