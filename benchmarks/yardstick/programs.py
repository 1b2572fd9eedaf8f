"""Builds and runs one side of a pair, bare for its outputs and with probes for its trace."""

from __future__ import annotations

import math
import os
import platform
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from yardstick.pairs import MODELS, Side

HARNESS = Path(__file__).resolve().parent.parent / "pairs"
DIAGGEN = [sys.executable, "-m", "diaggen"]
TRACE = "trace.diag"
_COMPILERS = {".c": "gcc", ".cpp": "g++", ".f90": "gfortran"}
_CLANG = "clang-19"
_TO_GPU = """-foffload=nvptx-none -foffload-options=nvptx-none=-misa=sm_80 -foffload-options=-lm
    -foffload-options=-lgfortran -no-pie""".split()
_SECONDS_TO_RUN = 20

Outputs = dict[str, dict[int, float]]


class Unusable(Exception):
    """A program that does not build, or does not end."""


@dataclass
class Program:
    """What it makes stays in its folder, and is used again if it is there."""

    folder: Path
    side: Side
    sources: Mapping[str, str]
    is_on_gpu: bool = False
    flags: str = ""

    def outputs(self) -> Outputs | None:
        """None if it crashed."""
        path = self.folder / "outputs"
        if not path.exists():
            done = self._run([])
            path.write_text("" if done.returncode else done.stdout)
        return _parsed(path) or None

    def outputs_with_probes(self) -> Outputs:
        """Those of the run that made its latest trace."""
        return _parsed(self.folder / "probed outputs")

    def trace(self, takes_hints: bool) -> Path:
        path = self.folder / ("hinted.diag" if takes_hints else "unhinted.diag")
        if not path.exists():
            names = [self.side.function, *(self.side.callees if takes_hints else ())]
            options = [f"--auto={name}" for name in names]
            if takes_hints and self.side.point:
                options.append(f"--point={self.side.point}")
            (self.folder / "probed outputs").write_text(self._run(options).stdout)
            (self.folder / TRACE).touch()  # a program that recorded nothing has an empty trace
            (self.folder / TRACE).rename(path)
        return path

    def runs_under(self, tools: Sequence[Sequence[str]]) -> Iterator[tuple[str, float]]:
        """What each tool prints of it with no probes, and the seconds that it takes."""
        with self._built([]):
            for tool in tools:
                start = time.perf_counter()
                yield self._execute(tool).stdout, time.perf_counter() - start

    def _run(self, options: Sequence[str]) -> subprocess.CompletedProcess[str]:
        with self._built(options):
            return self._execute([])

    @contextmanager
    def _built(self, options: Sequence[str]) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        for name, text in self.sources.items():
            (self.folder / name).write_text(text, "utf-8")
        command = [*DIAGGEN, "cc", *options, *self._compiler(), "-o", "program", "-lm"]
        built = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        if built.returncode:
            raise Unusable(f"does not build\n{built.stderr}")
        try:
            yield
        finally:
            (self.folder / "program").unlink()

    def _execute(self, tool: Sequence[str]) -> subprocess.CompletedProcess[str]:
        # As on a GPU, a barrier that some threads miss is to give a wrong answer, and no message.
        variables = {**os.environ, "DIAG_OUT": TRACE, "DIAG_LAX": "1"}
        variables |= {"OMP_NUM_THREADS": "4", "OMP_WAIT_POLICY": "passive"}
        try:
            return subprocess.run(
                [*tool, "./program"],
                cwd=self.folder,
                env=variables,
                capture_output=True,
                text=True,
                timeout=_SECONDS_TO_RUN,
            )
        except subprocess.TimeoutExpired:
            (self.folder / TRACE).unlink(missing_ok=True)
            raise Unusable("does not end") from None

    def _compiler(self) -> list[str]:
        suffix = Path(self.side.source).suffix.lower()
        if self.side.model:
            compiler = with_directives(suffix, self.side.model, self.is_on_gpu)
        elif suffix in _COMPILERS:
            compiler = [_COMPILERS[suffix], "-O1"]
        elif self.is_on_gpu:
            compiler = ["nvcc", "-arch=native", "--extended-lambda", "--expt-relaxed-constexpr"]
        else:
            compiler = ["--emulate", "g++", "-arch=sm_80"]
        harness = str(HARNESS / "harness.f90") if suffix == ".f90" else f"-I{HARNESS}"
        return [*compiler, *shlex.split(self.flags), harness, self.side.source]


def with_directives(suffix: str, model: str, is_on_gpu: bool) -> list[str]:
    """With no GPU, clang takes the host for a device with memory of its own."""
    if model == "target" and not is_on_gpu:
        folder = subprocess.check_output([_CLANG, "-print-resource-dir"], text=True).strip()
        clang = _CLANG.replace("clang", "clang++") if suffix == ".cpp" else _CLANG
        device = f"-fopenmp-targets={platform.machine()}-pc-linux-gnu"
        return [clang, "-O1", "-fopenmp", device, f"-Wl,-rpath,{Path(folder).parents[1]}"]
    offloading = _TO_GPU if is_on_gpu and model != "openmp" else ["-foffload=disable"]
    return [_COMPILERS[suffix], "-O1", MODELS[model], *offloading]


def _parsed(path: Path) -> Outputs:
    outputs: Outputs = {}
    for name, index, value in map(str.split, path.read_text().splitlines()):
        outputs.setdefault(name, {})[int(index)] = float(value)
    return outputs


def agree(reference: Outputs, port: Outputs | None, rtol: float) -> bool:
    """Each element, within `rtol` of the largest in its array."""
    if port is None or port.keys() != reference.keys():
        return False
    for name, wanted in reference.items():
        allowed = rtol * max(filter(math.isfinite, map(abs, wanted.values())), default=0)
        if port[name].keys() != wanted.keys():
            return False
        for index, value in wanted.items():
            found = port[name][index]
            if not (abs(found - value) <= allowed or repr(found) == repr(value)):
                return False
    return True
