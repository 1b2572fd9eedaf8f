"""Compiles a command's sources as they are, and then with probes.

The first run gives the messages, the depfiles and each kernel's registers. The second replaces
only the code, and if the compiler refuses it, the first one's code is what remains.
"""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from diaggen.errors import DiaggenError
from diaggen.front.auto.tallies import refused_statements
from diaggen.launcher.command import Command
from diaggen.launcher.compilation import Compilation, switches
from diaggen.launcher.compiler import run_compiler
from diaggen.launcher.expansions import Expansions, ProbedFile
from diaggen.launcher.following import Following
from diaggen.launcher.modules import unchanged_modules_keeping_their_time
from diaggen.launcher.option_table import Role
from diaggen.launcher.processes import Result, relay, run, say, warn
from diaggen.launcher.registers import REPORT_FLAG, REPORT_LINE, Registers
from diaggen.launcher.request import Request
from diaggen.launcher.units import Unit
from diaggen.source.diagnostics import Diagnostic
from diaggen.source.text import decode

# A file and a line, as gcc, clang, flang and nvcc's front end name them.
_PLACE = re.compile(
    r"^\s*(?:.*? from |.*? at line (\d+) of )?([^\s:(][^:(\n]*)(?:[:(](\d+)|$)", re.MULTILINE
)
_DECLARED_AT = re.compile(r"\(declared at line [^)]*\)")  # in a message about another place
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_ASKS_FOR_REPORT = re.compile(r"(?:ptxas\S*[ =](?:\S+,)?-(?:v|-verbose)|-res(?:ource)?-usage)\b")
_MOST_FORMS = 4
_MOST_TRIES = 8
_LINES_SHOWN = 12


def build(request: Request, command: Command, units: list[Unit], scratch: str) -> int | None:
    """The status, or None if the command is to run as it is."""
    try:
        with unchanged_modules_keeping_their_time(command, units):
            return _Build(request, command, units, scratch).run()
    except (KeyboardInterrupt, SystemExit):
        # Or Make would take an object with no probes for up to date.
        for path in filter(os.path.isfile, command.outputs):
            with suppress(OSError):
                os.unlink(path)
        raise


class _Build:
    def __init__(
        self,
        request: Request,
        command: Command,
        units: list[Unit],
        scratch: str,
    ) -> None:
        self._request = request
        self._command = command
        self._units = units
        self._scratch = scratch
        self._refusals: Counter[tuple[str, int]] = Counter()  # by file and line
        self._followings: dict[Unit, Following] | None = None
        if request.records_flow:
            in_c = (each for each in units if each.source.lang == "c")
            self._followings = {each: Following(each, request.globs) for each in in_c}
        self._has_bare_bodies = True
        self._expansions = self._expanded()
        self._registers = Registers(b"")
        self._bare_words = request.words

    def _expanded(self) -> Expansions:
        parts = self._request, self._command, self._units
        return Expansions(*parts, self._refusals, self._followings, self._has_bare_bodies)

    def run(self) -> int | None:
        expansions = self._expansions
        _tell(expansions.diagnostics)
        if any(found.severity == "error" for found in expansions.diagnostics):
            return 1
        uses_recorder = any(unit.uses_recorder for unit in self._units)
        has_notes = any(unit.checks_globs or unit.announces_launches for unit in self._units)
        if expansions.files or uses_recorder:
            self._refuse_what_cannot_work()
        elif not (expansions.matched or has_notes):
            return None

        bare = self._compile_bare([])
        if bare.returncode:
            excused = self._compile_as_meant_for_probes()
            if excused.returncode:
                return relay(bare)
            bare = excused
        probed = self._compile(expansions.files)
        if probed.returncode:
            probed = self._compile_what_can_be(probed, uses_recorder)
        # Only what ptxas reports, and any output that is piped, are of the code with probes.
        if _ASKS_FOR_REPORT.search(" ".join(w for a in self._command.arguments for w in a.words)):
            bare.stderr += b"".join(REPORT_LINE.findall(probed.stderr))
        if self._command.outputs in (["-"], ["/dev/stdout"]):
            bare.stdout = probed.stdout
        return relay(bare)

    def _refuse_what_cannot_work(self) -> None:
        """Or the file would be built with no probes, and only a warning."""
        command = self._command
        if command.is_cuda_under_nvhpc:
            raise DiaggenError("probes do not work in CUDA under nvc++; compile it with nvcc")
        if command.is_hip and self._request.records:
            raise DiaggenError("HIP cannot record; give `diaggen cc --print` for hipcc")
        if command.stage is Role.DEVICE_MODULE and self._request.records:
            warn("device code that is loaded as a module cannot record; give `diaggen cc --print`")
        for option in command.having(Role.TOO_HARD):
            warn(f"a header that is found through {option.name} is not traced")

    def _compile_bare(self, flags: list[str]) -> Result:
        command, words = self._command, [*self._request.words, *flags]
        self._bare_words = words
        if not command.runs("nvcc") or not command.sources:
            return run_compiler(self._request, words)
        done = run([*words, REPORT_FLAG])
        self._registers = Registers(done.stderr)
        done.stderr = REPORT_LINE.sub(b"", done.stderr)
        return done

    def _compile_as_meant_for_probes(self) -> Result:
        """A source may rely on their switches, or have a variable that only a probe reads."""
        flags = switches(self._request, self._command, self._units)
        done = self._compile_bare(flags)
        if done.returncode and any(unit.has_comment_probes for unit in self._units):
            done = self._compile(self._expansions.files, is_quiet=False)
            return done if done.returncode else self._compile_bare([*flags, "-w"])
        return done

    def _compile(self, files: list[ProbedFile], is_quiet: bool = True) -> Result:
        parts = self._request, self._command, self._units, self._expansions
        compilation = Compilation(*parts, files, self._scratch)
        done = compilation.run(self._registers, ["-w"] if is_quiet else [])
        for header in compilation.unreached_headers() if not done.returncode else ():
            cause = "the compiler finds it by a way that its command line does not show"
            warn(f"{header} is not traced, since {cause}; name its folder with -I")
        return done

    def _compile_what_can_be(self, first: Result, uses_recorder: bool) -> Result:
        """Takes the probes off each statement that the compiler names, until it is content."""
        had_probes, too_old = bool(self._expansions.files), self._too_old_a_language()
        names = ", ".join(source.path for source in self._command.sources)
        done = first if too_old else self._retry(first)
        has_flow = had_probes and self._followings is not None and not too_old
        if done.returncode and has_flow:
            self._has_bare_bodies = False
            done = self._retry(self._start_again())
        if done.returncode and has_flow:
            cause, self._followings = _shown(done), None
            first = self._start_again()
            if not (done := self._retry(first)).returncode:
                warn(f"{names} records its values, but not its data flow; {cause}")
        if not done.returncode:
            _tell(refused_statements(self._expansions.tallies))
            return done
        if had_probes or uses_recorder:
            warn(f"{names} is compiled as it is, and not traced; {too_old or _shown(first)}")
        # The notes keep a glob from being blamed at the link for what has just been explained.
        if not had_probes or (done := self._compile([])).returncode:
            done = run_compiler(self._request, self._bare_words)
        return done

    def _start_again(self) -> Result:
        self._refusals.clear()
        self._expansions = self._expanded()
        return self._compile(self._expansions.files)

    def _retry(self, done: Result) -> Result:
        for _ in range(_MOST_TRIES):
            if not done.returncode or not self._take_off_probes(_plain(done)):
                break
            done = self._compile(self._expansions.files)
        return done

    def _take_off_probes(self, messages: str) -> bool:
        """Says whether that has changed anything."""
        named = _PLACE.findall(_DECLARED_AT.sub("", messages))
        places = {(file, int(line or other)) for line, file, other in named if line or other}
        before = [each.expansion.text for each in self._expansions.files]
        for _ in range(_MOST_FORMS):  # a refusal changes only a statement that has another form
            self._refusals.update(places)
            self._expansions = self._expanded()
            after = [each.expansion.text for each in self._expansions.files]
            if after != before:
                return True
        return False

    def _too_old_a_language(self) -> str:
        for unit in self._units:
            macros = unit.preprocessing.macros if unit.source.lang == "c" else None
            if macros and macros.get("__cplusplus") == ["__cplusplus 199711L"]:
                return "probes need C++11 or later"
            if macros and "__cplusplus" not in macros and "__STDC_VERSION__" not in macros:
                return "probes need C99 or later"
        return ""


def _plain(done: Result) -> str:
    return _COLOUR.sub("", decode(done.stdout + done.stderr))


def _shown(failure: Result) -> str:
    lines = _plain(failure).splitlines()[:_LINES_SHOWN]
    return "\n    ".join(["with probes:", *lines])


def _tell(findings: Iterable[Diagnostic]) -> None:
    for found in dict.fromkeys(findings):
        say(str(found))
