"""Gives an object the recorder, and any other C that it needs, so that it links as before."""

from __future__ import annotations

import hashlib
import os
import shutil
from pathlib import Path

from diaggen import paths
from diaggen.errors import DiaggenError
from diaggen.launcher import fortran_core
from diaggen.launcher.command import Command
from diaggen.launcher.option_table import Role
from diaggen.launcher.processes import Result, run
from diaggen.source.text import decode, encode
from diaggen.templating import builtin_macros


class CannotJoin(DiaggenError):
    """Its text is the reason, and then what the tool said."""


class Companions:
    """Objects made from C, for the machine that a command compiles for."""

    def __init__(self, command: Command, scratch: str) -> None:
        self._program = command.program
        self._target = [word for each in command.having(Role.TARGET) for word in each.words]
        self._offloading = [w for each in command.having(Role.OFFLOADING) for w in each.words]
        self._scratch = Path(scratch)

    def fortrans_recorder(self) -> str:
        source = Path(fortran_core.SOURCE).read_text("utf-8")
        return self.kept(
            source, [*fortran_core.FLAGS, f"-I{paths.TEMPLATES}", "-DDIAG_IN_EACH_OBJECT"]
        )

    def kept(self, source: str, flags: list[str]) -> str:
        """A recorder takes a second to compile, so it is kept in the user's cache, if any."""
        compiler = os.path.realpath(shutil.which(self._program[-1]) or self._program[-1])
        made_by = [compiler, str(os.path.getmtime(compiler)), *self._target, *flags, source]
        name = hashlib.sha256(encode(" ".join(made_by))).hexdigest()[:16]
        kept = fortran_core.cache_folder() / f"{name}.o"
        if kept.exists():
            return str(kept)
        path = self._scratch / "recorder.c"
        path.write_text(source, "utf-8")
        made = self.compiled(str(path), flags)
        try:
            kept.parent.mkdir(parents=True, exist_ok=True)
            # Several builds may be here at once, so the file appears whole.
            os.replace(shutil.copy(made, f"{kept}.{os.getpid()}"), kept)
        except OSError:
            return made
        return str(kept)

    def for_device(self, family: str, suffix: str) -> str:
        """The recorder of one file's offloaded code, which is offloaded as that is."""
        source = self._scratch / f"offloading_{suffix}.c"
        source.write_text(builtin_macros("launcher.j2").offloading(family, suffix), "utf-8")
        flags = [*fortran_core.FLAGS, f"-I{paths.TEMPLATES}", *self._offloading]
        return self.compiled(str(source), flags)

    def compiled(self, source: str, flags: list[str]) -> str:
        """gfortran's driver compiles C too, which is what suits a cross compiler."""
        output = self._scratch / f"{Path(source).stem}.o"
        said = []
        for compiler in self._program, *([name] for name in ("cc", "clang") if shutil.which(name)):
            done = run([*compiler, *self._target, "-w", *flags, "-c", source, "-o", str(output)])
            if not done.returncode and output.exists():
                return str(output)
            said.append(done)
        raise _failure("no C compiler for its target could compile the recorder", said[0])

    def join(self, own_object: str, companions: list[str]) -> None:
        named = run([*self._program, *self._target, "-print-prog-name=ld"])
        linker = decode(named.stdout).strip() if not named.returncode else ""
        joined = self._scratch / "joined.o"
        done = run([shutil.which(linker) or "ld", "-r", own_object, *companions, "-o", str(joined)])
        if done.returncode:
            raise _failure("the recorder could not be joined to its object", done)
        Path(own_object).write_bytes(joined.read_bytes())


def _failure(reason: str, done: Result) -> CannotJoin:
    return CannotJoin(f"{reason}\n{decode(done.stderr)}")
