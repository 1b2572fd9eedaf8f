"""Warns of names that are misspelt or out of scope. With no system headers, these are guesses."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from diaggen.checker.declarations import Locals, names_in
from diaggen.checker.expressions import user_code
from diaggen.emit.sites import Site
from diaggen.errors import DiaggenError
from diaggen.source.clexer import is_name, tokens
from diaggen.source.coutline import outline_c
from diaggen.source.diagnostics import Code, Diagnostic, nearest
from diaggen.source.outline import Function, Outline
from diaggen.source.text import read_source
from diaggen.source.traced import Traced

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">\r\n]+)', re.MULTILINE)
_MOST_HEADERS = 200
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


class _FileScope:
    """The names outside the functions of a file and of its local headers."""

    def __init__(self, text: Traced, outline: Outline, include_dirs: Sequence[str]) -> None:
        self.names = _outer_names(text, outline)
        self.complete = True
        pending = [
            (match, text.position(match.start()).source.name) for match in _INCLUDE.finditer(text)
        ]
        seen: set[str] = set()
        while pending:
            match, includer = pending.pop()
            quoted = match[1] == '"'
            folders = [os.path.dirname(includer)] * quoted + [*include_dirs]
            options = (os.path.join(f, match[2] + end) for f in folders for end in ("", ".j2"))
            path = next(filter(os.path.isfile, options), None)
            if path is None or len(seen) >= _MOST_HEADERS:
                self.complete &= not quoted or match[2].startswith(("diaggen/", "cuda"))
            elif (real := os.path.realpath(path)) not in seen:
                seen.add(real)
                try:
                    header = read_source(path).text
                except DiaggenError:
                    self.complete = False
                    continue
                self.names |= _header_names(header)
                pending += [(found, path) for found in _INCLUDE.finditer(header)]


@lru_cache(maxsize=_MOST_HEADERS)
def _header_names(text: str) -> set[str]:
    return _outer_names(text, outline_c(text))


def _outer_names(text: str, outline: Outline) -> set[str]:
    names, start = set(), 0
    for function in outline.functions:
        names |= names_in(text[start : function.start])
        names.update(re.findall(r"(\w+)\s*\(", text[function.start : function.body]))
        start = max(start, function.end or function.body)
        inside = text[function.body : start]
        for definition in re.findall(r"#\s*define(?:.*\\\r?\n)*.*", inside):
            names |= names_in(definition)
    return names | names_in(text[start:])


def check_names(
    text: Traced, outline: Outline, sites: list[Site], include_dirs: Sequence[str]
) -> Iterator[Diagnostic]:
    file_scope = _FileScope(text, outline, include_dirs)
    function: Function | None = None
    for site in sites:
        if not site.spot.function or site.spot.function.outermost.end is None:
            continue
        if site.spot.function.outermost is not function:
            function = site.spot.function.outermost
            local = Locals(text, function)
            suggestions: dict[str, str | None] = {}
        subscripted = site.probe.member and site.probe.member.subscript.startswith("[k")
        for code in (*user_code(site), *(["k"] if subscripted else [])):
            for name, called in _free_names(code):
                if name in file_scope.names or local.is_visible(name, site.spot.offset):
                    continue
                position = site.tag.position(code)
                if (declared := local.declaration(name)) is not None:
                    line = text.position(declared).line
                    message = f"`{name}` is out of scope here; it is declared on line {line}"
                    mend = _mend_for_implied(name, site) or "move the probe into its scope"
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
                    mend = _mend_for_implied(name, site) or mend
                    yield position.diagnose(Code.UNKNOWN_NAME, message, mend)


def _mend_for_implied(name: str, site: Site) -> str:
    if not site.probe.member or name in site.probe.expressions:
        return ""
    if name == "k":
        return "this probe needs a `k`; DIAG and kDIAGOUTPUT1i do not"
    return "declare it, or name the column with DIAG_POINT" if name in ("ig", "jg") else ""


@lru_cache(maxsize=1024)
def _free_names(code: str) -> list[tuple[str, bool]]:
    """The names that an expression needs from its scope, and whether each is called."""
    parts = ["", *tokens(code), ""]
    if "{" in parts or "offsetof" in parts:
        return []
    return [
        (token, following in ("(", "<"))
        for previous, token, following in zip(parts, parts[1:], parts[2:], strict=False)
        if is_name(token)
        and previous not in (".", "->", "::")
        and following != "::"
        and not _BUILT_IN.fullmatch(token)
        and not (following == "(" and _LIBRARY_FUNCTION.fullmatch(token))
    ]
