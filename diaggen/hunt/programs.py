"""Runs a user's command for one pass, within a time and a share of the disk."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Protocol

from diaggen.errors import DiaggenError
from diaggen.source.text import decode
from diaggen.trace.formats.survey import Survey, surveys_in

_NARROWING = [f"DIAG_{each}" for each in "SELECT LABELS ONLY FIRST SURVEY FOLLOW".split()]
_USUAL_SECONDS, _SLOWER = 600, 100  # how much slower than its first pass a later one may be
_GLANCE, _GRACE = 0.25, 3  # seconds
_LINES_SHOWN, _LONGEST_TAIL = 15, 4096


class Voice(Protocol):
    """Where a hunt says how it is getting on."""

    def tell(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def show(self, text: str) -> None:
        """Until the next thing is said."""


class Program:
    def __init__(
        self,
        name: str,
        command: str,
        folder: Path,
        megabytes: int,
        seconds: float | None,
        voice: Voice,
    ) -> None:
        self.name = name
        self.command = command
        self.folder = folder / name  # of its latest traces
        self.log = folder / f"{name}.log"
        self.megabytes = megabytes
        self.is_serial = False  # whether OpenMP is kept to one thread
        self.status = 0
        self.variables: Mapping[str, str] = {}  # of its latest pass
        self._seconds = seconds
        self._usual_seconds: float = _USUAL_SECONDS
        self._processes = 1
        self._has_run = False
        self._voice = voice

    def run(self, variables: Mapping[str, str], megabytes: int | None = None) -> list[Survey]:
        """Its traces take the place of the last pass's."""
        self.variables = {"OMP_NUM_THREADS": "1"} if self.is_serial else {}
        self.variables = {**self.variables, **variables}
        start = time.monotonic()
        while (status := self._run_once(min(self.megabytes, megabytes or self.megabytes))) is None:
            pass
        if not self._has_run:
            self._usual_seconds = max(_USUAL_SECONDS, _SLOWER * (time.monotonic() - start))
        self._has_run, self.status = True, status
        return surveys_in(self.folder)

    def elsewhere(self) -> Program:
        """The same, with its traces and its output in a folder that is for nothing else."""
        other = copy(self)
        other.folder = self.folder.with_name(f"{self.name}.again")
        other.log = other.folder.with_suffix(".again.log")
        return other

    def discard(self) -> None:
        shutil.rmtree(self.folder)
        self.log.unlink()

    def repeated(self, folder: str) -> str:
        """The command of its latest pass, as a user would type it."""
        settings = {"DIAG_OUT": folder, **self.variables}
        is_simple = not {*self.command} & {*";&|(`\n"}
        words = [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
        return " ".join(
            [*words, self.command if is_simple else f"sh -c {shlex.quote(self.command)}"]
        )

    def trouble(self, what: str) -> str:
        """With the end of its output."""
        with self.log.open("rb") as log:
            log.seek(max(self.log.stat().st_size - _LONGEST_TAIL, 0))
            lines = decode(log.read()).splitlines()[-_LINES_SHOWN:]
        ending = "It printed, at the end:" if lines else "It printed nothing."
        return "\n    ".join([f"the {self.name} {what}. {ending}", *lines])

    def _run_once(self, megabytes: int) -> int | None:
        """None if it has more processes than its share of the disk was divided among."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        own = {"DIAG_OUT": f"{self.folder}/".replace("%", "%%"), **self.variables}
        own["DIAG_MAX_MB"] = str(max(megabytes // self._processes, 1))
        inherited = {k: v for k, v in os.environ.items() if k not in _NARROWING}
        with self.log.open("wb") as log:
            child = subprocess.Popen(
                self.command,
                shell=True,
                env=inherited | own,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            return self._watch(child)
        finally:
            _end(child)

    def _watch(self, child: subprocess.Popen[bytes]) -> int | None:
        start, limit = time.monotonic(), self._seconds or self._usual_seconds
        while True:
            with suppress(subprocess.TimeoutExpired):
                child.wait(_GLANCE)
            sizes = [each.stat().st_size for each in self.folder.iterdir()]
            is_over = sum(sizes) > self.megabytes << 20 and len(sizes) > self._processes
            self._processes = max(self._processes, len(sizes))
            if child.returncode is not None or is_over:
                return child.returncode
            if (seconds := time.monotonic() - start) > limit:
                what = f"hangs, or needs more than {limit:,.0f} seconds; --timeout gives it longer"
                raise DiaggenError(self.trouble(what))
            self._voice.show(
                f"the {self.name} is running: {seconds:.0f} s, {sum(sizes) >> 20:,} MB"
            )


def _end(child: subprocess.Popen[bytes]) -> None:
    """With all that it has started. A launcher such as mpirun gets time to end its own."""
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE)
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
