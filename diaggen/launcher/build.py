"""Runs the compiler on expanded copies. A file that builds without probes still builds."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from diaggen.compilers import flags_for
from diaggen.depfile import escaped
from diaggen.errors import DiaggenError, file_error
from diaggen.front.auto import REFUSED
from diaggen.launcher.command import Command, Request
from diaggen.launcher.copies import Copies
from diaggen.launcher.search import Search
from diaggen.source.diagnostics import Code, Diagnostic
from diaggen.source.text import decode, encode

_Result = subprocess.CompletedProcess[bytes]
_PLACE = re.compile(
    r"^\s*(?:.*? from |.*? at line (\d+) of )?([^\s:(][^:(\n]*)(?:[:(](\d+)|$)", re.M
)
_OWN_MODULE = r"diag_[0-9a-f]{8}"
_MOST_TRIES = 4
_REPLACED = {
    "-fpreprocessed": "-cpp",
    "-nocpp": "-cpp",
    "f95": "f95-cpp-input",
    "f77": "f77-cpp-input",
    "-std=f95": "-std=f2008",
    "-std=f2003": "-std=f2008",
}


def build(request: Request, command: Command, search: Search) -> tuple[int | None, set[str]]:
    """The status, or None if the command is to run as it is; and the globs that matched."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with tempfile.TemporaryDirectory(prefix="diaggen-") as folder:
            attempt = _Build(request, command, search, folder)
            return attempt.run(), attempt.matched
    except KeyboardInterrupt:
        return 128 + signal.SIGINT, set()
    except OSError as cause:
        raise file_error("use", cause.filename or command.words[0], cause) from None


class _Build:
    def __init__(self, request: Request, command: Command, search: Search, folder: str) -> None:
        self._request = request
        self._command = command
        self._search = search
        self._folder = folder
        self._refused: dict[str, set[int]] = defaultdict(set)
        self._copies = self._expand()
        self.matched = {glob for each in self._copies.values() for glob in each.matched}

    def _expand(self) -> dict[int, Copies]:
        shared = self._request, self._command, self._search, self._refused
        return {
            index: Copies(source, os.path.join(self._folder, str(index)), *shared)
            for index, source in self._command.sources.items()
        }

    def run(self) -> int | None:
        findings = dict.fromkeys(d for each in self._copies.values() for d in each.diagnostics)
        _say("".join(f"{found}\n" for found in findings))
        if any(found.severity == "error" for found in findings):
            return 1
        sources = self._command.sources.values()
        has_probes = any(each.expansions for each in self._copies.values())
        if not has_probes and not any(self._search.wants_flags(each.path) for each in sources):
            return None
        self._refuse_what_cannot_work()
        probed = self._compile()
        if not probed.returncode:
            return self._relay(probed)
        bare = _run(self._request.words)
        if not bare.returncode:
            self._compile_what_can_be()
        return self._relay(bare)

    def _refuse_what_cannot_work(self) -> None:
        """Or the file would be built with no probes, and only a warning."""
        if self._command.is_cuda_under_nvhpc:
            raise DiaggenError("probes do not work in CUDA under nvc++; compile it with nvcc")
        if self._command.is_hip and "print" not in self._request.sets:
            raise DiaggenError("HIP cannot record; give `diaggen cc --print` for hipcc")

    def _compile_what_can_be(self) -> None:
        """Takes the probes off each statement that the compiler names, until it is content."""
        for _ in range(_MOST_TRIES):
            done = self._compile("-w")  # the user has had the bare file's warnings
            if not done.returncode:
                _say("".join(f"{found}\n" for found in self._refusals()))
                return
            if not self._refuse_lines_in(self._in_users_terms(done.stdout + done.stderr)):
                break
            self._copies = self._expand()
        _run(self._request.words)
        names = ", ".join(source.path for source in self._command.sources.values())
        said = self._in_users_terms(done.stdout + done.stderr).splitlines()[:12]
        _say(f"diaggen: warning: {names} is compiled as it is, and not traced. With probes:\n")
        _say("".join(f"    {line}\n" for line in said))

    def _refuse_lines_in(self, messages: str) -> bool:
        before = sum(map(len, self._refused.values()))
        for line, file, other in _PLACE.findall(messages):
            if line or other:
                self._refused[file].add(int(line or other))
        return sum(map(len, self._refused.values())) > before

    def _refusals(self) -> list[Diagnostic]:
        expansions = (e for each in self._copies.values() for e in each.expansions.values())
        skipped = (each for e in expansions for tally in e.tallies for each in tally.skipped)
        return [
            position.diagnose(Code.NOT_TRACED, f"this statement is not traced: {reason}")
            for position, reason in skipped
            if reason == REFUSED
        ]

    def _compile(self, *extra: str) -> _Result:
        command, words = self._command, list(self._command.words)
        has_fortran = any(source.lang != "c" for source in command.sources.values())
        for index, copies in self._copies.items():
            words[index] = copies.path
        beside = [f"-I{os.path.dirname(each.path) or '.'}" for each in command.sources.values()]
        compiler = "nvcc" if command.runs("nvcc") else "gfortran" if has_fortran else "gcc"
        compiler = "hipcc" if command.is_hip else compiler
        flags = flags_for(self._request.sets, compiler)
        if has_fortran:  # a source's own folder is searched first
            first = next((n for n, word in enumerate(words) if word.startswith("-I")), len(words))
            words[first:first] = beside
            words = [_REPLACED.get(word, word) for word in words]
        elif compiler != "nvcc":  # so that an object does not name the temporary folder
            flags += [f"-ffile-prefix-map={old}={new}" for old, new in self._folders().items()]
        try:
            done = _run([*words, *flags, *extra])
        finally:
            self._remove_own_modules()
        if not done.returncode:
            self._mend_depfiles()
        return done

    def _remove_own_modules(self) -> None:
        """Nothing else uses them, and they would lie among the user's."""
        texts = (e.text for each in self._copies.values() for e in each.expansions.values())
        names = {
            name for text in texts for name in re.findall(rf"DIAG_MODULE ({_OWN_MODULE})", text)
        }
        for folder in {self._command.value("-J") or ".", "."} if names else ():
            for name in names:
                for path in Path(folder).glob(f"{name}.*mod*"):
                    path.unlink()

    def _mend_depfiles(self) -> None:
        command = self._command
        paths = command.values.get("-MF", [])
        if not paths and {"-MD", "-MMD"} & set(command.words):
            named = [os.path.basename(source.path) for source in command.sources.values()]
            paths = [os.path.splitext(each)[0] + ".d" for each in command.values.get("-o", named)]
        for path in paths:
            with suppress(FileNotFoundError), open(path, "r+b") as file:
                text = decode(file.read())
                for copy, original in self._originals():
                    text = text.replace(escaped(copy), escaped(original))
                text = re.sub(rf"(?m)^\S*{_OWN_MODULE}\.mod:$|\S*{_OWN_MODULE}\.mod ?", "", text)
                file.seek(0)
                file.write(encode(text))
                file.truncate()

    def _folders(self) -> dict[str, str]:
        pairs = (pair for each in self._copies.values() for pair in each.originals.items())
        return {
            os.path.join(os.path.dirname(copy), ""): os.path.join(os.path.dirname(original), "")
            for copy, original in pairs
        }

    def _originals(self) -> list[tuple[str, str]]:
        """What the path of each copy stands for, and then that of each copy's folder."""
        files = (pair for each in self._copies.values() for pair in each.originals.items())
        return [*files, *self._folders().items()]

    def _in_users_terms(self, output: bytes) -> str:
        text = decode(output)
        for copy, original in self._originals():
            text = text.replace(copy, original)
        return text

    def _relay(self, done: _Result) -> int:
        sys.stdout.buffer.write(done.stdout)
        _say(self._in_users_terms(done.stderr))
        return done.returncode if done.returncode >= 0 else 128 - done.returncode


def _run(words: list[str]) -> _Result:
    # Make's job server is in inherited descriptors.
    return subprocess.run(words, capture_output=True, close_fds=False)


def _say(text: str) -> None:
    sys.stderr.buffer.write(encode(text))
    sys.stderr.buffer.flush()
