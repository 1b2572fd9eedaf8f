"""Builds the recorder as a library for Fortran, once for each version of its source."""

from __future__ import annotations

import hashlib
import os
import platform
import shlex
import subprocess
import tempfile
from pathlib import Path

from diaggen import paths
from diaggen.errors import DiaggenError, file_error
from diaggen.templating import builtin_macros

SOURCE = os.path.join(paths.TEMPLATES, "fortran_core.c")
SWITCHES = ["-DDEBUGOUTPUT", "-DDIAG_RECORD", "-DDIAG_RECORD_RUN"]
FLAGS = ["-O2", "-std=gnu11", "-fPIC", *SWITCHES]
_INCLUDE, _LIBRARY = "diaggen_flags_trace_for_gfortran.inc", "recorder.so"


def cache_folder() -> Path:
    """Where what is built from this version of the recorder is kept."""
    parts = [Path(SOURCE), *sorted(Path(paths.TEMPLATES, "diaggen").rglob("*.h"))]
    digest = hashlib.sha256(b"".join(part.read_bytes() for part in parts)).hexdigest()[:16]
    return Path(paths.cache(), f"{platform.machine()}-{digest}")


def built_folder() -> str:
    """The folder, in the user's cache, of the library and of the include that names it."""
    folder = cache_folder()
    if (folder / _INCLUDE).exists() and (folder / _LIBRARY).exists():
        return str(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Several builds may be here at once, so each file appears whole.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            _compile(Path(scratch, _LIBRARY))
            path = list(os.fsencode(folder / _LIBRARY))
            Path(scratch, _INCLUDE).write_text(builtin_macros("fortran.j2").path_of_recorder(path))
            for name in _LIBRARY, _INCLUDE:
                Path(scratch, name).replace(folder / name)
    except OSError as cause:
        raise file_error("build the recorder for Fortran with", cause.filename, cause) from None
    return str(folder)


def _compile(library: Path) -> None:
    command = [*shlex.split(os.environ.get("CC") or "cc"), *FLAGS, "-shared", "-fvisibility=hidden"]
    done = subprocess.run(
        [*command, SOURCE, "-o", library], capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise DiaggenError(f"cannot build the recorder for Fortran:\n{done.stderr.strip()}")
