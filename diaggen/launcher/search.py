"""Finds a source's headers, and tells at a glance which files cannot have anything to expand."""

from __future__ import annotations

import os
import re

from diaggen.launcher.command import Command, Source

_INCLUDE = r'(?im)^\ufeff?[ \t]*(?:#[ \t]*)?include[ \t]*(?:["\']([^"\'\r\n]+)|<([^>\r\n]+))'
_FEATURE_TEST = rb"#\s*define\s+(?:_\w+_SOURCE|_(?:FILE_OFFSET|TIME)_BITS|__STDC_WANT_\w+)\b"
_WANTS_FLAGS = (b"diaggen/record.h", b"DIAG_RUNTIME_")
_MARKS = (b"$DIAG", b"$kDIAG", *_WANTS_FLAGS)


class Search:
    def __init__(self, globs: list[str], command: Command) -> None:
        wild = {"*": r"[\w$]*", "?": r"[\w$]"}
        parts = (re.findall(r"\[.*?\]|.", glob) for glob in globs)
        # An operator's name, and a set of letters, are left for the real match to judge.
        patterns = (
            "".join(wild.get(each) or (r"\S" if each[1:] else re.escape(each)) for each in letters)
            for letters in parts
        )
        self._patterns = dict(zip(globs, patterns, strict=True))
        self._names = "|".join(self._patterns.values())
        self._matches_all = any(not glob.strip("*") for glob in globs)
        folders = command.values.get("-I", [])
        self.folders = ",".join(folders).split(",") if command.runs("nvcc") and folders else folders
        self._quote_folders = command.values.get("-iquote", [])
        self._words = " ".join([*command.words, *command.values.get("-D", [])])
        self._contents: dict[str, bytes] = {}

    def may_need_expanding(self, source: Source) -> bool:
        return any(self.may_have_sites(path, source.lang) for path in self.reached(source.path))

    def may_have_sites(self, path: str, lang: str) -> bool:
        content = self._content(path)
        if self._matches_all or any(mark in content for mark in _MARKS):
            return True
        if not self._names:
            return False
        if lang == "c":
            pattern = rf"(?:{self._names})\b\s*(?:<[^;{{}}]*>\s*)?\([^;{{]*\{{"
        else:
            keyword = "subroutine|function|program|procedure"
            pattern = rf"(?i)(?:{keyword})(?:\s|&|\n {{5}}\S)*(?:{self._names})\b"
        return re.search(pattern, os.fsdecode(content)) is not None

    def wants_flags(self, source: str) -> bool:
        """Whether it has probes already, or calls the recorder."""
        contents = map(self._content, self.reached(source))
        return any(mark in content for content in contents for mark in _WANTS_FLAGS)

    def may_define(self, source: str, macro: str) -> bool:
        """The names of the compiler's own macros start with an underscore."""
        if macro.startswith("_") or re.search(
            rf"{re.escape(macro)}|-include|-imacros", self._words
        ):
            return True
        definition = re.compile(os.fsencode(rf"#\s*define\s+{re.escape(macro)}\b"))
        files = self.reached(source, through_brackets=True)
        return any(definition.search(self._content(each)) for each in files)

    def hides_an_include(self, path: str) -> bool:
        """Whether it names a header other than in a plain #include."""
        return re.search(rb"#\s*include\s+\w|__has_include", self._content(path)) is not None

    def leading_headers(self, source: str) -> list[str]:
        """The names of those that it includes and that must come before any of the system's."""
        return [
            name
            for (name, _), header in self.includes(source).items()
            if any(re.search(_FEATURE_TEST, self._content(each)) for each in self.reached(header))
        ]

    def globs_missing_from(self, objects: list[str]) -> list[str]:
        """A site's text has its function's name on a line of its own."""
        missing = dict(self._patterns)
        for content in map(_read, objects if missing else ()):
            if b".gnu.lto_" in content or content.startswith(b"BC"):
                return []  # its strings cannot be read
            for glob, pattern in list(missing.items()) if b"diag_" in content else ():
                if re.search(os.fsencode(rf"(?i)\d\n{pattern}\n"), content):
                    del missing[glob]
        return list(missing)

    def reached(self, source: str, through_brackets: bool = False) -> list[str]:
        """A source and the headers that it includes in quotes, and with `<>` too if asked."""
        found, seen = [source], {os.path.realpath(source)}
        for path in found:
            for header in self.includes(path, through_brackets).values():
                if os.path.realpath(header) not in seen:
                    seen.add(os.path.realpath(header))
                    found.append(header)
        return found

    def includes(self, path: str, in_brackets_too: bool = True) -> dict[tuple[str, bool], str]:
        """The path of each header of the user's, by its name and whether that is in quotes."""
        found = {}
        for quoted, bracketed in re.findall(_INCLUDE, os.fsdecode(self._content(path))):
            if not quoted and not in_brackets_too:
                continue
            own = [os.path.dirname(path), *self._quote_folders] if quoted else []
            for folder in [*own, *self.folders]:
                header = os.path.join(folder, quoted or bracketed)
                if os.path.isfile(header):
                    if not _is_toolkit(folder):
                        found[quoted or bracketed, bool(quoted)] = header
                    break
        return found

    def _content(self, path: str) -> bytes:
        if path not in self._contents:
            self._contents[path] = _read(path)
        return self._contents[path]


def _is_toolkit(folder: str) -> bool:
    marks = ("cuda_runtime.h", "stdio.h", "mpi.h", "diaggen/record.h", "thrust/version.h")
    return any(os.path.isfile(os.path.join(folder, mark)) for mark in marks)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""  # the compiler will say what is wrong with it
