"""Writes outputs whole or not at all."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from diaggen.errors import DiaggenError, file_error

_OPEN_STREAMS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")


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
    read = {_identity(path) for path in inputs if path != "-"}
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


def _identity(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
