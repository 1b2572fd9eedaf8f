"""What automatic probes cost a call or a block that is not selected, against the bare build."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence

from flow import CC, KERNELS
from timing import tool

NO_CALL = {"another call": "call=1000000000"}
NO_BLOCK = {**NO_CALL, "another block": "i=1000000000"}


def compare(
    compiler: Sequence[str], names: Sequence[str], selections: Mapping[str, str], rounds: int
) -> None:
    subprocess.run([*compiler, "-o", "bare"], check=True)
    subprocess.run([*CC, *(f"--auto={e}" for e in names), *compiler, "-o", "probed"], check=True)
    print(f"\n{os.path.basename(compiler[0])}")
    cases = [("bare", ""), *(("probed", each) for each in selections.values())]
    for name in names:
        runs = [[_run(*each, name) for each in cases] for _ in range(rounds)]
        bare, *others = (min(seconds for seconds, _ in own) for own in zip(*runs, strict=True))
        ratios = (f"{s} {e / bare:5.3f}x" for s, e in zip(selections, others, strict=True))
        is_same = len({results for own in runs for _, results in own}) == 1
        results = "the same bits" if is_same else "OTHER RESULTS"
        print(f"  {name:8} {1e3 * bare:7.3f} ms bare; {'; '.join(ratios)}; {results}")


def _run(program: str, selection: str, name: str) -> tuple[float, bytes]:
    environment = {**os.environ, "DIAG_SELECT": selection}
    done = subprocess.run([f"./{program}", name], check=True, capture_output=True, env=environment)
    seconds, results = done.stdout.split()
    return float(seconds), results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["gpu", "host"])
    parts = parser.parse_args().parts
    if "gpu" in parts:
        nvcc = [tool("nvcc"), "-O2", "-arch=native", str(KERNELS / "unselected.cu")]
        compare(nvcc, ["column", "matmul", "crowded"], NO_BLOCK, rounds=2)
    if "host" in parts:
        gcc = [tool("gcc"), "-O3", str(KERNELS / "unselected.c"), "-lm"]
        compare(gcc, ["column", "product"], NO_CALL, rounds=15)
        sources = (str(KERNELS / each) for each in ("kernels.f90", "unselected.f90"))
        compare([tool("gfortran"), "-O3", *sources], ["column", "product"], NO_CALL, rounds=15)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
