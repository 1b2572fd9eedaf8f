"""One source with all the files that it includes, and what it needs of `diaggen cc`."""

from __future__ import annotations

import os
import re
from functools import cached_property

from diaggen.launcher import glance
from diaggen.launcher.command import Command, Input
from diaggen.launcher.compilers import flags_for
from diaggen.launcher.folders import is_systems
from diaggen.launcher.option_table import Role
from diaggen.launcher.preprocessing import Preprocessing
from diaggen.launcher.processes import contents
from diaggen.launcher.request import Request

INCLUDE = re.compile(
    r"""^\ufeff?[ \t]*(?P<hash>\#[ \t]*)?include[ \t]*(?P<opener>["'<])(?P<name>[^"'>\r\n]+).*""",
    re.IGNORECASE | re.MULTILINE,
)
_FAMILIES = {"acc": "_OPENACC", "omp": "_OPENMP"}


class Unit:
    def __init__(self, source: Input, command: Command, request: Request, scratch: str) -> None:
        self.source = source
        self._command = command
        self._request = request
        self._scratch = scratch
        self._glance = glance.Glance(request.globs)

    @cached_property
    def preprocessing(self) -> Preprocessing:
        flags = flags_for(["print" if self._command.is_hip else self._request.flag_set], "gcc")
        return Preprocessing(self._request, self._command, self.source, flags, self._scratch)

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The source first, and then the user's headers."""
        paths = [self.source.path]
        if self.source.lang == "c":
            paths += self.preprocessing.headers
        else:  # the preprocessor does not read Fortran's own `include`
            for path in paths:
                lines = INCLUDE.finditer(contents(path).decode("utf-8", "surrogateescape"))
                found = dict.fromkeys(filter(None, (self.find(line, path) for line in lines)))
                known = set(map(os.path.realpath, paths))
                paths += [each for each in found if os.path.realpath(each) not in known]
        return {path: contents(path) for path in paths}

    def find(self, line: re.Match[str], includer: str) -> str | None:
        """The user's file that a line of INCLUDE's form names."""
        command, is_quoted = self._command, line["opener"] != "<"
        if line["hash"]:
            folders = [os.path.dirname(includer)] if is_quoted else []
            folders += command.folders(is_quoted)
        else:
            folders = [os.path.dirname(each) for each in (self.source.path, includer)]
            folders += [*command.values(Role.FOLDER), *command.values(Role.MODULE_FOLDER)]
        paths = (os.path.join(folder, line["name"]) for folder in folders)
        path = next(filter(os.path.isfile, paths), None)
        return None if path is None or is_systems(path) else path

    @cached_property
    def files_with_sites(self) -> list[str]:
        """Those that may have a matching function or a probe in a comment."""
        lang = self.source.lang
        return [
            path for path, each in self.files.items() if self._glance.may_have_sites(each, lang)
        ]

    @cached_property
    def offloads(self) -> str:
        """The family of directives that gives it code for a device, if any does."""
        macros = self.preprocessing.macros or {}
        families = [name for name, macro in _FAMILIES.items() if macro in macros]
        texts = self.preprocessing.texts if self.source.lang == "c" else self.files.values()
        if self._command.runs("nvcc") or self._command.is_cuda(self.source):
            return ""
        return next((e for e in families if any(glance.offloads(text, e) for text in texts)), "")

    @property
    def has_unknown_headers(self) -> bool:
        return self.source.lang == "c" and self.preprocessing.has_failed

    @property
    def has_comment_probes(self) -> bool:
        return any(map(glance.has_comment_probes, self.files.values()))

    @property
    def uses_recorder(self) -> bool:
        return any(map(glance.uses_recorder, self.files.values()))

    @property
    def checks_globs(self) -> bool:
        """Whether it is to tell, when the program exits, of globs that matched nothing."""
        is_main = glance.may_be_main(self.files[self.source.path], self.source.lang)
        return is_main and bool(self._request.globs)

    @property
    def announces_launches(self) -> bool:
        """Whether it may launch a kernel that has probes in another file."""
        is_for_cuda = self.source.lang == "c" and not (
            self._command.is_hip or self._request.emulates
        )
        if not is_for_cuda or not self._request.records:
            return False
        is_relocatable = self._command.value(Role.RELOCATABLE) == "true"
        return any(
            glance.may_launch_others_kernel(each, is_relocatable) for each in self.files.values()
        )

    @property
    def needs_building(self) -> bool:
        return (
            bool(self.files_with_sites)
            or self.uses_recorder
            or self.checks_globs
            or self.announces_launches
        )
