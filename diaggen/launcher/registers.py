"""Keeps each kernel to the registers that it has without probes, so that it launches as it did.

nvcc has no option that limits one kernel, and `__maxnreg__` in the source would miss a library's
kernels and treat all instances of a template alike. So the limit goes into the PTX, between two
of nvcc's steps.
"""

from __future__ import annotations

import re
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from diaggen.launcher.nvcc import Steps
from diaggen.launcher.processes import Result
from diaggen.templating import builtin_macros

REPORT_FLAG = "-Xptxas=-v"
REPORT_LINE = re.compile(rb"^(?:ptxas info|\s+\d+ bytes stack frame).*\n", re.MULTILINE)
_USED = re.compile(r"entry function '([^']+)' for '\D+(\d+).*?Used (\d+) registers", re.DOTALL)
_ENTRY = re.compile(r"^(?:\.\w+ )*\.entry ([\w$]+)[^{;]*(?=\{)", re.MULTILINE)
_OWN_LIMIT = re.compile(r"\.(?:maxnreg|maxntid|reqntid)\b")
_GRANULE = 8  # registers are given out in these
_FULL_OCCUPANCY = 32  # no GPU runs more threads for fewer
_ANY_BLOCK = 64  # enough of them fit for 1,024 threads
_MOST = 255


class Registers:
    def __init__(self, report: bytes) -> None:
        """`report` is what ptxas said of the build without probes."""
        self._used: dict[str, dict[str, int]] = {}  # by kernel, and then by architecture
        for kernel, architecture, count in _USED.findall(report.decode(errors="replace")):
            self._used.setdefault(_same_in_any_folder(kernel), {})[architecture] = int(count)

    def compile(self, steps: Steps) -> Result:
        said = b""
        for command in steps.commands:
            ptx = re.search(r'"([^"]+\.ptx)"', command) if command.startswith("ptxas ") else None
            if ptx and " --compile-only" in command:
                done = self._assemble_relocatable(steps, command, Path(ptx[1]))
            else:
                done = steps.take(command)
            said += done.stderr
            if done.returncode:
                return subprocess.CompletedProcess([], done.returncode, done.stdout, said)
            # The driver may compile this PTX too, for a GPU that the build did not name.
            made = re.search(r' -o "([^"]+\.ptx)"', command)
            if made and " --device-c " not in command:
                self._limit_kernels(Path(made[1]))
        return subprocess.CompletedProcess([], 0, b"", said)

    def _limit_kernels(self, ptx: Path) -> dict[str, int]:
        """Gives the limits that it has set."""
        text, limits = ptx.read_text("latin-1"), {}
        target = re.search(r"^\.target \D+(\d+)", text, re.MULTILINE)

        def limited(heading: re.Match[str]) -> str:
            if _OWN_LIMIT.search(heading[0]):
                return heading[0]
            limits[heading[1]] = self._limit_of(heading[1], target[1] if target else "")
            return heading[0] + str(
                builtin_macros("launcher.j2").register_limit(limits[heading[1]])
            )

        ptx.write_text(_ENTRY.sub(limited, text), "latin-1")
        return limits

    def _limit_of(self, kernel: str, architecture: str) -> int:
        counts = self._used.get(_same_in_any_folder(kernel), {})
        used = counts.get(architecture) or min(counts.values(), default=_ANY_BLOCK)
        return min(max(-(-used // _GRANULE) * _GRANULE, _FULL_OCCUPANCY), _MOST)

    def _assemble_relocatable(self, steps: Steps, command: str, ptx: Path) -> Result:
        """A function must fit any kernel that may call it, and a kernel take any function."""
        unlimited = ptx.read_bytes()
        limits = self._limit_kernels(ptx)
        asked = map(int, re.findall(r"maxrregcount[= ](\d+)", command))
        done = steps.take(f"{command} -func-maxrregcount={min([_FULL_OCCUPANCY, *asked])}")
        ptx.write_bytes(unlimited)
        cubin = re.search(r' -o "([^"]+)"', command)
        if cubin and not done.returncode:
            _forget_limits(Path(cubin[1]), limits)
        return done


def _same_in_any_folder(kernel: str) -> str:
    """The name of a static kernel has a hash of its file's path, and perhaps a process's id."""
    return (
        re.sub(r"\d+|(?<=_)[0-9a-f]{8}(?=_)", "", kernel)
        if "_GLOBAL__N_" in kernel or "_static_" in kernel
        else kernel
    )


def _forget_limits(cubin: Path, limits: dict[str, int]) -> None:
    """Or the linker would refuse to let a kernel call a function that needs more registers."""
    attribute = b"\x03\x1b"  # EIATTR_MAXREG_COUNT, whose value has 16 bits
    data = bytearray(cubin.read_bytes())
    for name, start, end in _sections(bytes(data)):
        if limit := limits.get(name.partition(".nv.info.")[2]):
            old, new = (attribute + struct.pack("<H", count) for count in (limit, _MOST))
            words = [bytes(data[at : at + 4]) for at in range(start, end, 4)]
            if old in words:
                at = start + 4 * words.index(old)
                data[at : at + 4] = new
    cubin.write_bytes(data)


def _sections(elf: bytes) -> Iterator[tuple[str, int, int]]:
    """The name, start and end of each."""
    table, size, count, names_index = struct.unpack_from("<40xQ10x3H", elf)
    headers = [struct.unpack_from("<I20x2Q", elf, table + size * index) for index in range(count)]
    for name, start, length in headers:
        name += headers[names_index][1]
        yield elf[name : elf.index(b"\0", name)].decode("latin-1"), start, start + length
