"""Times whole processes side by side, so that ratios hold whatever else the machine is doing."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float  # the median
    megabytes: float  # the peak


def tool(name: str) -> str:
    folders = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    return shutil.which(name, path=folders) or sys.exit(f"this benchmark needs {name}")


def run_once(command: Sequence[str], statuses: Sequence[int] = (0,)) -> Cost:
    # As after an ordinary install, Python may keep its compiled modules.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, env=environment
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def measure(
    commands: Mapping[str, Sequence[str]], rounds: int, statuses: Sequence[int] = (0,)
) -> dict[str, Cost]:
    """Run the commands in turn, round after round."""
    runs = [{name: run_once(c, statuses) for name, c in commands.items()} for _ in range(rounds)]
    return {
        name: Cost(
            statistics.median(run[name].seconds for run in runs),
            max(run[name].megabytes for run in runs),
        )
        for name in commands
    }


def print_table(title: str, costs: Mapping[str, Cost], baseline: str) -> None:
    print(f"\n{title}")
    for name, (seconds, megabytes) in costs.items():
        ratio = seconds / costs[baseline].seconds
        print(f"  {name:30} {seconds:8.3f} s {ratio:7.2f}x {megabytes:6.0f} MB")
