"""Looks after the files of Fortran modules while a source is compiled more than once."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from diaggen.launcher.command import Command
from diaggen.launcher.option_table import Role
from diaggen.launcher.units import Unit

_OWN = re.compile(r"(?:\buse|DIAG_MODULE) (diag_[0-9a-f]{8}(?:_flow)?)\b")
_USERS = re.compile(rb"(?i)module[ \t]+(\w+)")


def remove_own_modules(command: Command, texts: Iterable[str]) -> None:
    """Nothing else uses those of the probes, and they would lie among the user's."""
    for path in _files_of(command, {name for text in texts for name in _OWN.findall(text)}):
        path.unlink()


@contextmanager
def unchanged_modules_keeping_their_time(command: Command, units: list[Unit]) -> Iterator[None]:
    """A module may differ with probes. Ninja would take its going there and back for a change."""
    texts = (each for unit in units if unit.source.lang != "c" for each in unit.files.values())
    names = {name.decode().lower() for text in texts for name in _USERS.findall(text)}
    before = {path: (path.read_bytes(), path.stat()) for path in _files_of(command, names)}
    yield
    for path, (content, status) in before.items():
        if path.exists() and path.read_bytes() == content:
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _files_of(command: Command, names: set[str]) -> list[Path]:
    folder = Path(command.value(Role.MODULE_FOLDER) or ".")
    paths = (folder / f"{name}.{suffix}" for name in names for suffix in ("mod", "smod"))
    return [path for path in paths if path.is_file()]
