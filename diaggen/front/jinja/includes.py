"""Finds the files that a template includes, and keeps it inside the folders it was given."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from diaggen import limits, paths
from diaggen.front.jinja.sandbox import Refusal
from diaggen.source.diagnostics import Code
from diaggen.source.text import Source, read_source
from diaggen.source.traced import Traced

_SIBLING_INCLUDE = re.compile(r'^#include "([\w/]+\.h)"\n', re.MULTILINE)


class Includes:
    def __init__(self, main: str, include_dirs: Sequence[str]) -> None:
        self._folders = [os.path.dirname(main), *include_dirs]
        trees = [*self._folders, os.path.dirname(os.path.realpath(main))]
        self._trees = [os.path.join(os.path.realpath(tree), "") for tree in trees]
        self._texts: dict[str, Traced] = {}

    @property
    def files(self) -> list[str]:
        return list(self._texts)

    def find(self, name: str, chain: Sequence[str]) -> str | None:
        """The path of `name`, as asked for by the last file of a chain of includes."""
        for folder in (os.path.dirname(chain[-1]), *self._folders):
            path = os.path.join(folder, name)
            if os.path.isfile(path):
                self._check_allowed(name, path, chain)
                tidy = os.path.normpath(path)
                return tidy if os.path.realpath(tidy) == os.path.realpath(path) else path
        builtin = os.path.join(paths.TEMPLATES, name)
        return (
            builtin if re.fullmatch(r"diaggen/\w+\.h", name) and os.path.isfile(builtin) else None
        )

    def read(self, path: str) -> Traced:
        if path not in self._texts:
            builtin = path.startswith(os.path.join(paths.TEMPLATES, "diaggen", ""))
            self._texts[path] = self._read_header(path) if builtin else Traced.of(read_source(path))
        return self._texts[path]

    def _read_header(self, path: str) -> Traced:
        """A built-in header with those it includes pasted in, so that it needs no include path."""
        name = os.path.relpath(path, paths.TEMPLATES)
        text = Traced.of(Source(f"<{name}>", read_source(path).text))
        parts, start = [], 0
        for match in _SIBLING_INCLUDE.finditer(text):
            sibling = os.path.join(os.path.dirname(path), match[1])
            parts.append(text.cut(start, match.start()))
            if not sibling.endswith("_macros.h"):  # thousands of lines, for a rare clash of names
                parts.append(self.read(sibling))
            start = match.end()
        return Traced.concatenate([*parts, text.cut(start, len(text))])

    def _check_allowed(self, name: str, path: str, chain: Sequence[str]) -> None:
        real = os.path.realpath(path)
        if not real.startswith(tuple(self._trees)):
            message = f"`{name}` is outside the template's folder and the -I folders"
            raise Refusal(Code.INCLUDE, message, f"add -I {os.path.dirname(real)}")
        if real in map(os.path.realpath, chain):
            message = "include cycle: " + " -> ".join([*chain, path])
            raise Refusal(Code.INCLUDE, message, "move what they share to a file of its own")
        if len(chain) > limits.INCLUDE_DEPTH:
            message = f"includes nest more than the limit of {limits.INCLUDE_DEPTH} deep"
            raise Refusal(Code.LIMIT, message, "include the inner files directly")
