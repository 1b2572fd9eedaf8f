"""Starts and stops the recorder of whichever loaded libraries have probes."""

from __future__ import annotations

import ctypes
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from diaggen.errors import DiaggenError, file_error
from diaggen.python.destination import refuse_other_file
from diaggen.trace.filters import parse_selection
from diaggen.trace.reading import Reading

_SWITCH = "diag_record_switch"
_LONGEST_LABELS = 4000
_VARIABLES = {
    "DIAG_ONLY": "nan|nonfinite",
    "DIAG_FIRST": "[1-9][0-9]{0,8}",
    "DIAG_MAX_MB": "[1-9][0-9]{0,8}",
    "DIAG_BUFFER_MB": "[1-9][0-9]{0,3}",
}
_running = threading.Lock()


@contextmanager
def recording(
    path: str | os.PathLike[str], select: str | None = None, labels: Sequence[str] | None = None
) -> Iterator[None]:
    """Records the probes that run in its block, in libraries that are loaded before it or inside.

    `select` and `labels` stand for DIAG_SELECT and DIAG_LABELS. An older trace is replaced.
    """
    path = os.path.abspath(path)
    # The recorder is C, and would end the whole process over a setting that it cannot use.
    _check_environment()
    if select is None:
        select = os.environ.get("DIAG_SELECT") or None
    if labels is None:
        labels = os.environ.get("DIAG_LABELS") or None
    settings = _checked_selection(select) | _checked_labels(labels)
    settings |= {"DIAG_OUT": path.replace("%", "%%"), "DIAG_BEGUN_BY": str(os.getpid())}
    if not _running.acquire(blocking=False):
        raise DiaggenError("a recording is under way already, and a process has only one")
    try:
        _make_way(path)
        with _environment(settings):
            if switch := _find_switch():
                switch(1)
            try:
                yield
            finally:
                if switch := _find_switch():
                    switch(0)
    finally:
        _running.release()

    if not switch:
        raise DiaggenError(
            "nothing could record: no loaded library was built from C++ or CUDA with "
            "`diaggen flags record`. Under CuPy, NVRTC, HIP and OpenCL, probes can only print"
        )
    if not _has_records(path):
        raise DiaggenError(
            f"nothing was recorded in {path}: no probe ran in the block, or select and labels "
            "match none. Without select, only the compiled point is recorded"
        )


def _check_environment() -> None:
    for name, pattern in _VARIABLES.items():
        if (value := os.environ.get(name)) and not re.fullmatch(pattern, value):
            raise DiaggenError(f"cannot use {name}={value}")


def _checked_selection(select: str | None) -> dict[str, str]:
    if select is None:
        return {}
    if not isinstance(select, str):
        raise DiaggenError(f"select must be text such as 'i=3,j=0:7' or '*', not {select!r}")
    parse_selection(select)
    if any(not -(2**31) <= int(number) < 2**31 for number in re.findall(r"-?\d+", select)):
        raise DiaggenError(f"select takes 32-bit integers, not {select!r}")
    return {"DIAG_SELECT": "".join(select.split())}


def _checked_labels(labels: Sequence[str] | None) -> dict[str, str]:
    if labels is None:
        return {}
    globs = re.split(r"\s*,\s*", labels) if isinstance(labels, str) else list(labels)
    are_words = all(isinstance(each, str) and re.fullmatch(r"[^\s,\0]+", each) for each in globs)
    if not (globs and are_words) or len(",".join(globs).encode()) > _LONGEST_LABELS:
        raise DiaggenError(f"labels must be a few globs with no comma or space, not {labels!r}")
    return {"DIAG_LABELS": ",".join(globs)}


def _make_way(path: str) -> None:
    """The recorder adds to a file that this process has recorded to before."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise DiaggenError(f"cannot record to {path}, which is no plain file")
    refuse_other_file(path)
    try:
        open(path, "ab").close()
        os.unlink(os.path.realpath(path))
    except OSError as cause:
        raise file_error("write", path, cause) from None


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            os.environ.pop(name, None)
        os.environ.update(before)


def _find_switch() -> Callable[[int], object] | None:
    """Any library's will do, since they all share one recorder."""
    with suppress(FileNotFoundError), open("/proc/self/maps", "rb") as maps:
        code = (line.split(maxsplit=5) for line in maps if b" r-x" in line and b"/" in line)
        for path in dict.fromkeys(os.fsdecode(fields[5].rstrip(b"\n")) for fields in code):
            with suppress(OSError, AttributeError):
                library = ctypes.CDLL(
                    path.removesuffix(" (deleted)"), os.RTLD_NOLOAD | os.RTLD_LAZY
                )
                return library[_SWITCH]
    return None


def _has_records(path: str) -> bool:
    return os.path.exists(path) and any(map(len, Reading(path).pieces(lambda _: None)))
