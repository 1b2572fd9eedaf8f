"""Tries diaggen on code that was not written for it: the CUDA toolkit's and libstdc++'s headers.

Run as a script, it plants probes in every toolkit header and prints the figures.
"""

import re
import subprocess
from collections import Counter
from pathlib import Path

from diaggen.checker.c.expressions import is_malformed
from diaggen.options import Options
from diaggen.pipeline import expand_sources
from diaggen.source.text import Source, encode, read_source

PROBE = '{{ DIAG("1") }}'
_NOT_CODE = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|^[ \t]*\#(?:\\\n|[^\n])*""",
    re.DOTALL | re.MULTILINE,
)
_RETURNED = re.compile(r"^\s*return\s+([^\s;{}#][^;{}#]*);", re.MULTILINE)
_CONTINUATION = re.compile(r"\s*(else|while)\b")
_DEVICE_FUNCTION = re.compile(
    r"(?:__device__|__global__|_CCCL_(?:HOST_)?DEVICE|_CCCL_API|__CUDA_\w+_DECL__|_CG_QUALIFIER)"
    r"[^;{}=]{0,400}?\)\s*(?:const\s*)?(?:noexcept\s*)?\{"
)


def _headers_beside(command, header, language):
    preprocessed = subprocess.run(
        [*command, "-x", language, "-M", "/dev/null", "-include", header],
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    folder = Path(next(p for p in preprocessed.split() if p.endswith("/" + header))).parent
    return sorted(path for path in folder.resolve().rglob("*") if path.is_file())


def toolkit_headers():
    return _headers_beside(["nvcc"], "cuda_runtime.h", "cu")


def libstdcxx_headers():
    return _headers_beside(["g++"], "cstddef", "c++")


def pass_through(paths):
    """The files that changed silently, and the diagnostics of those that were refused."""
    changed, refused = [], []
    for path in paths:
        expansion = expand_sources([read_source(str(path))], Options())
        if expansion.failed:
            refused.append(expansion.diagnostics[0])
        elif encode(expansion.text) != path.read_bytes():
            changed.append(path)
    return changed, refused


def planting_places(text):
    """Offsets in device functions where a statement may start, found without diaggen's lexer."""
    code = _NOT_CODE.sub(lambda match: " " * len(match[0]), text)
    places = set()
    for function in _DEVICE_FUNCTION.finditer(code):
        places.add(function.end())
        brackets = ["{"]
        for mark in re.compile(r"[{}();]").finditer(code, function.end()):
            if mark[0] in "{(":
                in_class = re.search(
                    r"\b(struct|union|class)\b[^;{}()]*$", code[mark.start() - 200 : mark.start()]
                )
                brackets.append("class" if in_class else mark[0])
            elif mark[0] in "})":
                brackets.pop()
                if not brackets:
                    break
            elif set(brackets) == {"{"} and not _CONTINUATION.match(code, mark.end()):
                places.add(mark.end())
    return sorted(places)


def plant(paths):
    """Counts of what the checker made of valid probes, and the errors that it wrongly raised."""
    counts, errors = Counter(), []
    for path in paths:
        text = read_source(str(path)).text
        places = planting_places(text)
        if not places or pass_through([path])[1]:
            continue
        parts = (text[a:b] for a, b in zip([0, *places], [*places, None], strict=True))
        expansion = expand_sources([Source(str(path), f" {PROBE} ".join(parts))], Options())
        errors += [found for found in expansion.diagnostics if found.severity == "error"]
        counts.update({k: n for k, n in expansion.coverage._asdict().items() if k != "caveat"})
        counts["files"] += 1
    return counts, errors


def probe_returned_values(paths):
    """How many expressions the files return, and those that the checker calls malformed."""
    expressions = set()
    for path in paths:
        code = _NOT_CODE.sub(
            lambda match: '""' if match[0][0] in "\"'" else " # ", read_source(str(path)).text
        )
        expressions.update(" ".join(each.split()) for each in _RETURNED.findall(code))
    return len(expressions), sorted(filter(is_malformed, expressions))


if __name__ == "__main__":
    for name, headers in ("CUDA", toolkit_headers()), ("libstdc++", libstdcxx_headers()):
        changed, refused = pass_through(headers)
        print(f"{name}: {len(headers)} files, {len(changed)} changed, {len(refused)} refused")
        print(*changed, *refused, sep="\n")
    count, refused = probe_returned_values(toolkit_headers() + libstdcxx_headers())
    print(*refused, f"{count} expressions, {len(refused)} refused", sep="\n")
    counts, errors = plant(toolkit_headers())
    print(*errors, f"planted: {dict(counts)}, {len(errors)} false errors", sep="\n")
