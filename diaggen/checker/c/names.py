"""Warns of names that are misspelt or out of scope. With no system headers, these are guesses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from diaggen.checker.c.file_scope import FileScope
from diaggen.checker.subject import Subject
from diaggen.lang.c.declarations import Locals
from diaggen.lang.c.lexer import MEMBER_ACCESS, is_name, words
from diaggen.lang.c.program import CProgram
from diaggen.lang.model import UNCLOSED, Function
from diaggen.lang.placing import PlacedProbe
from diaggen.source.diagnostics import Code, Diagnostic, nearest

_BUILT_IN = re.compile(
    r"""_\w+|threadIdx|blockIdx|blockDim|gridDim|warpSize|[IJK]DEBUG|DIAG_\w+|errno|std(?:in|out|err)
      | this|true|false|nullptr|NULL|and|or|not|xor|compl|bitand|bitor|not_eq|typename|template
      | \w+_cast|\w+_t|half2?|u?(?:char|short|int|long|longlong|float|double)[1-4]?|dim3|cuda\w+
      | (?:FLT|DBL|U?INT\d*|U?L?LONG|SIZE|CUDART|M)_[A-Z_\d]+|INFINITY|NAN""",
    re.VERBOSE,
)
_LIBRARY_FUNCTION = re.compile(
    r"""(?:f?(?:abs|min|max|mod)|a?(?:sin|cos|tan)h?|atan2|r?sqrt|cbrt|exp(?:2|10|m1)?|log(?:2|10|1p)?
         |pow|erfc?|[lt]gamma|fma|floor|ceil|trunc|l*round|l*rint|hypot|copysign|ldexp|l+abs)[fl]?""",
    re.VERBOSE,
)


def check_names(subject: Subject, program: CProgram) -> Iterator[Diagnostic]:
    file_scope = FileScope(subject.text, program, subject.options.include_dirs)
    function: Function | None = None
    for placed in subject.probes:
        inner, weather = placed.surroundings.function, placed.probe.weather
        if not inner or inner.outermost.end == UNCLOSED:
            continue
        if inner.outermost is not function:
            function = inner.outermost
            local = Locals(program, function)
            suggestions: dict[str, str | None] = {}
        subscripted = weather and weather.subscript.startswith("[k")
        for code in (*placed.code(), *(["k"] if subscripted else [])):
            for name, called in _free_names(code):
                if local.is_visible(name, placed.site.start) or name in file_scope.names:
                    continue
                position = placed.site.call.position(code)
                if declared := local.anywhere(name):
                    line = subject.text.position(declared[0].start).line
                    message = f"`{name}` is out of scope here; it is declared on line {line}"
                    mend = _mend_for_implied(name, placed) or "move the probe into its scope"
                    yield position.diagnose(Code.OUT_OF_SCOPE, message, mend)
                    continue
                if name not in suggestions:
                    suggestions[name] = nearest(name, local.names) or nearest(
                        name, file_scope.names
                    )
                meant = suggestions[name]
                # These may well come from a header or a -D that cannot be seen from here.
                if meant or (file_scope.complete and not called and not name.isupper()):
                    mend = f"did you mean `{meant}`?" if meant else "declare it above the probe"
                    message = f"`{name}` is not declared in this function or file"
                    mend = _mend_for_implied(name, placed) or mend
                    yield position.diagnose(Code.UNKNOWN_NAME, message, mend)


def _mend_for_implied(name: str, placed: PlacedProbe) -> str:
    if not placed.probe.weather or name in placed.probe.expressions:
        return ""
    if name == "k":
        return "this probe needs a `k`; DIAG and kDIAGOUTPUT1i do not"
    return "declare it, or name the column with DIAG_POINT" if name in ("ig", "jg") else ""


@lru_cache(maxsize=1024)
def _free_names(code: str) -> list[tuple[str, bool]]:
    """The names that an expression needs from its scope, and whether each is called."""
    parts = ["", *words(code), ""]
    if "{" in parts or "offsetof" in parts:
        return []
    return [
        (token, following in ("(", "<"))
        for previous, token, following in zip(parts, parts[1:], parts[2:], strict=False)
        if is_name(token)
        and previous not in MEMBER_ACCESS
        and following != "::"
        and not _BUILT_IN.fullmatch(token)
        and not (following == "(" and _LIBRARY_FUNCTION.fullmatch(token))
    ]
