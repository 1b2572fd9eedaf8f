"""Writes outputs whole or not at all."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from diaggen.errors import DiaggenError, file_error

_OPEN_STREAMS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")
_STANDARD_INPUT, _STANDARD_OUTPUT = 0, 1


def write_file(path: str, data: bytes, *, if_changed: bool = False) -> None:
    try:
        _write(path, data, if_changed)
    except OSError as cause:
        raise file_error("write", path, cause) from None


def holds(path: str, data: bytes) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(len(data) + 1) == data
    return False


def _write(path: str, data: bytes, if_changed: bool) -> None:
    old = os.stat(path) if os.path.exists(path) else None
    if old and (not stat.S_ISREG(old.st_mode) or path.startswith(_OPEN_STREAMS)):
        with open(path, "ab") as device:  # such as /dev/null, which must not be replaced
            device.write(data)
        return
    if if_changed and holds(path, data):
        return

    target = os.path.realpath(path)  # through a link, not over it
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".diaggen-{os.urandom(6).hex()}")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
        if old:
            os.chmod(temporary, stat.S_IMODE(old.st_mode))
        os.replace(temporary, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)


def make_folder_for(path: str) -> None:
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    except OSError as cause:
        raise file_error("write", path, cause) from None


def without_j2(path: str) -> str:
    return path[:-3] if path.lower().endswith(".j2") else path


def under_folder(folder: str, path: str) -> str:
    """Where `path` goes in an output folder: a relative path keeps its own folders."""
    relative = os.path.normpath(path)
    if os.path.isabs(relative) or relative.split(os.sep)[0] == os.pardir:
        relative = os.path.basename(relative)
    return os.path.join(folder, relative)


def refuse_collisions(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """An input named `-` is the file that standard input was redirected from, if any."""
    read = set(map(_identity_of_input, inputs))
    written = set()
    for path in outputs:
        if os.path.exists(path) and not os.path.isfile(path):
            continue
        identity = _identity(path)
        if identity in read:
            raise DiaggenError(f"{path} is an input, and would be overwritten; name another output")
        if identity in written:
            raise DiaggenError(f"two outputs would both be written to {path}")
        written.add(identity)


def refuse_printing_into(inputs: Iterable[str]) -> None:
    """After `>>`, standard output may be an input. After `>`, that has nothing left to lose."""
    with suppress(OSError):
        status = os.fstat(_STANDARD_OUTPUT)
        for path in inputs if stat.S_ISREG(status.st_mode) and status.st_size else ():
            if _identity_of_input(path) == (status.st_dev, status.st_ino):
                name = "standard input" if path == "-" else path
                raise DiaggenError(f"{name} is an input, and standard output would write into it")


def is_same_file(one: str, other: str) -> bool:
    return _identity(one) == _identity(other)


def is_reached_through(path: str, link: str) -> bool:
    """Whether `path` would name another file if a new link were made at `link`."""
    wanted, seen, pending = _entry(link), set(), [path]
    while pending:
        step = pending.pop()
        if (entry := _entry(step)) == wanted:
            return True
        if entry not in seen and os.path.islink(entry):
            seen.add(entry)
            pending.append(os.path.join(os.path.dirname(entry), os.readlink(entry)))
        if (folder := os.path.dirname(step)) != step:
            pending.append(folder)
    return False


def _entry(path: str) -> str:
    """The path with every link followed but the last."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _identity_of_input(path: str) -> object:
    if path != "-":
        return _identity(path)
    try:
        status = os.fstat(_STANDARD_INPUT)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _identity(path: str) -> object:
    # A write goes to the real path, which may exist though `missing/../name` or `name/` does not.
    real = os.path.realpath(path)
    for each in path, real:
        with suppress(OSError):
            status = os.stat(each)
            return status.st_dev, status.st_ino
    return real
