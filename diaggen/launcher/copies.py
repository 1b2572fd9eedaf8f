"""Writes the expanded copies of one source and its headers, away from the user's tree."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from functools import partial

from diaggen.emit.cstrings import c_string
from diaggen.errors import DiaggenError
from diaggen.files import write_file
from diaggen.front.comments import fortran_comments
from diaggen.lang.c.lexer import lex
from diaggen.launcher.command import Command, Request
from diaggen.launcher.command import Source as Input
from diaggen.launcher.search import Search
from diaggen.options import Build, Options
from diaggen.pipeline import Expansion, expand_sources
from diaggen.probes import SELECTORS
from diaggen.source.diagnostics import Code, Diagnostic
from diaggen.source.text import BOM, Position, Source, encode, read_source

_HEADER_NAME = re.compile(r'(#\s*include\s*)(?:"([^"]+)"|<([^>]+)>)')
_STRING = re.compile(r"""'[^'\r\n]*'|"[^"\r\n]*\"""")
# Errors that are no fault of a probe or an option:
_NOT_UNDERSTOOD = {Code.ENCODING.label, Code.LIMIT.label, Code.FORTRAN.label}


class Copies:
    def __init__(
        self,
        source: Input,
        folder: str,
        request: Request,
        command: Command,
        search: Search,
        refused: Mapping[str, Collection[int]],
    ) -> None:
        """`refused` has the lines that are to get no automatic probe, by their file's name."""
        self.path = source.path  # what the compiler is to be given
        self.originals: dict[str, str] = {}  # by the path of the copy
        self.expansions: dict[str, Expansion] = {}  # of the files that have probes
        self.matched: set[str] = set()  # the globs that named a function
        self.diagnostics: list[Diagnostic] = []
        self._source = source.path
        self._folder = folder
        self._search = search
        self._refused = refused
        self._options = Options(
            include_dirs=search.folders, lang=source.lang, auto=request.globs, point=request.point
        )
        if source.lang == "c":
            self._copy_c(source.path)
        else:
            self._copy_fortran(source.path, command)

    def _expand(self, source: Source, build: Build) -> Expansion:
        lines = {line for each in self._refused.values() for line in each}
        is_marked = source.text.startswith("# ")  # then the lines are those of other files
        build = build._replace(
            untraced_lines=lines if is_marked else self._refused.get(source.name, ()),
            may_define=partial(self._search.may_define, self._source),
        )
        options = self._options._replace(build=build)
        expansion = expand_sources([source], options)
        failures = [found for found in expansion.diagnostics if found.severity == "error"]
        if failures and all(found.code in _NOT_UNDERSTOOD for found in failures):
            self.diagnostics.append(_not_traced(failures[0]))
            return Expansion()
        self.diagnostics += expansion.diagnostics
        if "*" not in self._options.auto:  # which takes whatever can be had
            self.diagnostics += filter(None, (tally.shortfall() for tally in expansion.tallies))
        self.matched.update(expansion.matched)
        if expansion.has_probes:
            self.expansions[source.name] = expansion
        return expansion

    def _read(self, path: str) -> Source | None:
        try:
            return read_source(path)
        except DiaggenError as failure:
            reason = getattr(failure, "diagnostics", None)
            self.diagnostics += [_not_traced(reason[0])] if reason else []
            return None

    def _write(self, original: str, copy: str, text: str) -> None:
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        write_file(copy, encode(text))
        self.originals[copy] = original

    def _copy_c(self, path: str) -> None:
        search = self._search
        for header in search.reached(path)[1:]:
            if search.may_have_sites(header, "c") and (source := self._read(header)):
                self._expand(source, Build(is_included=True))
        guests = [each.table for each in self.expansions.values()]
        texts = {name: each.text for name, each in self.expansions.items()}
        main, build = (
            self._read(path),
            Build(guests=guests, leading_headers=search.leading_headers(path)),
        )
        expansion = self._expand(main, build) if main else Expansion()
        if not self.expansions or not expansion.text:
            self.expansions = {}
            return
        texts[path] = expansion.text
        # Every way to a copy must lead through copies, or a header would be read in both forms.
        for includer in self._includers(path, texts) if guests else ():
            text = read_source(includer).text
            texts[includer] = f"#line 1 {c_string(includer)}\n{text}"
        copies = {
            os.path.realpath(name): os.path.join(self._folder, str(number), os.path.basename(name))
            for number, name in enumerate(texts)
        }
        for name, text in texts.items():
            copy = copies[os.path.realpath(name)]
            self._write(name, copy, self._redirected(name, text, copies))
            if search.hides_an_include(name):
                _link_neighbours(name, copy, copies)
        self.path = copies[os.path.realpath(path)]

    def _includers(self, path: str, copied: Collection[str]) -> list[str]:
        """The other files that lead to one of those copied."""
        reached = self._search.reached(path, through_brackets=True)
        included = {
            each: {os.path.realpath(header) for header in self._search.includes(each).values()}
            for each in reached
        }
        targets, found = set(map(os.path.realpath, copied)), []
        while more := [
            each
            for each in reached
            if included[each] & targets and os.path.realpath(each) not in targets
        ]:
            found += more
            targets.update(map(os.path.realpath, more))
        return found

    def _redirected(self, original: str, text: str, copies: Mapping[str, str]) -> str:
        """With each #include leading to a copy, or to the file that it found from the original."""
        headers = self._search.includes(original)
        parts, copied = [], 0
        for token in lex(text):
            named = _HEADER_NAME.match(token.text) if token.kind == "directive" else None
            header = named and headers.get((named[2] or named[3], bool(named[2])))
            if not named or not header:
                continue
            is_beside = header == os.path.join(os.path.dirname(original), named[2] or "")
            unchanged = os.path.join(os.getcwd(), header) if is_beside else None
            if path := copies.get(os.path.realpath(header), unchanged):
                parts += [text[copied : token.start], f'{named[1]}"{path}"']
                copied = token.start + named.end()
        return "".join(parts) + text[copied:]

    def _copy_fortran(self, path: str, command: Command) -> None:
        lang = self._options.lang or ""
        for header in self._search.reached(path)[1:]:
            if self._holds_fortran_sites(header, lang):
                message = "this file is not traced, since Fortran's includes are not expanded"
                start = Position(Source(header, ""), 0)
                self.diagnostics.append(start.diagnose(Code.NOT_TRACED, message))
        source = self._read(path)
        stem, suffix = os.path.splitext(os.path.basename(path))
        asked = [w for w in command.words if w in ("-cpp", "-nocpp", "-fpreprocessed", "-fpp")]
        is_preprocessed = asked[-1] in ("-cpp", "-fpp") if asked else suffix.isupper()
        is_preprocessed |= (command.value("-x") or "").endswith("-cpp-input")
        prologue = ""
        if source and not is_preprocessed:
            # The probes need the preprocessor, which this file was not written for.
            source = self._safe_from_cpp(source, lang)
            names = (re.split("[=(]", each)[0] for each in command.values.get("-D", []))
            prologue = "".join(f"#undef {name}\n" for name in names if name not in SELECTORS)
        expansion = source and self._expand(source, Build(salt=command.value("-o") or ""))
        if expansion and expansion.has_probes:
            self.path = os.path.join(self._folder, stem + suffix.upper())
            self._write(path, self.path, prologue + expansion.text.removeprefix(BOM))

    def _holds_fortran_sites(self, path: str, lang: str) -> bool:
        if not self._search.may_have_sites(path, lang) or not (source := self._read(path)):
            return False
        options = self._options._replace(build=Build(), check=False, point=None)
        return expand_sources([source], options).has_probes

    def _safe_from_cpp(self, source: Source, lang: str) -> Source | None:
        text, code = list(source.text), list(source.text)
        for start, end, comment in fortran_comments(source.text, lang):
            text[end - len(comment) : end] = re.sub(r"\\(?=\s*$)|(?<=/)\*", " ", comment)
            code[start:end] = " " * (end - start)
        bare = _STRING.sub(lambda string: " " * len(string[0]), "".join(code))
        # To the preprocessor, a backslash hides the end of a string.
        hazard = re.search(r"\\['\"].*/\*", "".join(text))
        if hazard := hazard or re.search(r"/\*|\\[ \t]*[\r\n]", bare):
            message = "this file is not traced, since the preprocessor would misread this line"
            position = Position(source, hazard.start())
            self.diagnostics.append(position.diagnose(Code.NOT_TRACED, message))
            return None
        return Source(source.name, "".join(text))


def _link_neighbours(original: str, copy: str, copies: Mapping[str, str]) -> None:
    """Lets the copy find beside it whatever the original would."""
    folder = os.path.realpath(os.path.dirname(original))
    for name in set(os.listdir(folder)) - {os.path.basename(copy)}:
        path = os.path.realpath(os.path.join(folder, name))
        os.symlink(copies.get(path, path), os.path.join(os.path.dirname(copy), name))


def _not_traced(cause: Diagnostic) -> Diagnostic:
    message = f"this file is compiled as it is, and not traced: {cause.message}"
    return cause._replace(severity="warning", code=Code.NOT_TRACED.label, message=message)
