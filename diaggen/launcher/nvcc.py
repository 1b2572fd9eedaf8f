"""The steps that nvcc would take, so that diaggen can take some of them, or come between two."""

from __future__ import annotations

import re
from collections.abc import Mapping

from diaggen.launcher.processes import Result, run

_LINE = re.compile(r"^#\$ (?:(\w+)=(.*)|(.*))$", re.MULTILINE)
_KEPT_APART = re.compile(r" > \S+_stdout 2>\S+_stderr\s*$")  # under --threads, each step's output


class Steps:
    def __init__(self, words: list[str], variables: Mapping[str, str], scratch: str) -> None:
        """There are none if the compiler does not list them."""
        self._variables = {**variables, "TMPDIR": scratch}
        self.commands: list[str] = []
        listed = run([*words, "--dryrun"], self._variables)
        lines = listed.stderr.decode("utf-8", "surrogateescape") if not listed.returncode else ""
        for name, value, command in _LINE.findall(lines):
            if name:
                self._variables[name] = value
            elif not command.startswith("rm "):  # it names a file that may never be made
                self.commands.append(_KEPT_APART.sub("", command))

    def take(self, command: str) -> Result:
        return run(["sh"], self._variables, command.encode("utf-8", "surrogateescape"))
