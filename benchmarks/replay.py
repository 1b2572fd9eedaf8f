"""How much of a run its trace accounts for. docs/measurements.md has the method."""

from __future__ import annotations

import argparse
import os
import tempfile
from collections import Counter
from collections.abc import Container
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from yardstick.pairs import read_pair
from yardstick.programs import HARNESS, Program

from diaggen.flow.arithmetic import number_of
from diaggen.flow.events import IS_WHOLE, TYPE_NAME
from diaggen.flow.fidelity import Outcome, is_statement, outcomes
from diaggen.flow.graph import Flow
from diaggen.flow.tables import UNKNOWN
from diaggen.lang.legend import Act

_MOST_SITES = 3
_HARNESS = ("main", "noise", "output")


def replayed(flow: Flow, left_out: Container[str] = ()) -> str:
    """The share of the statements that give their recorded value again, and the worst misses."""
    counts, misses = Counter[Outcome](), Counter[str]()
    for (spot, outcome), count in outcomes(flow).items():
        meaning = flow.spots[spot]
        if not is_statement(meaning) or meaning.routine.name in left_out:
            continue
        counts[outcome] += count
        if outcome is not Outcome.SAME:
            misses[f"{outcome.value} at {os.path.basename(meaning.passage.site)}"] += count
    share = counts[Outcome.SAME] / max(counts.total(), 1)
    worst = ", ".join(f"{count:,} {where}" for where, count in misses.most_common(_MOST_SITES))
    return f"{share:8.3%} of {counts.total():11,} statements  {worst}".rstrip()


def last_values(flow: Flow) -> set[float]:
    """With those that functions returned. A struct's words may each be a real, or two."""
    events, values = flow.events, set[float]()
    returns = np.flatnonzero(flow.spots.doing(Act.RETURN, Act.RESULT)[events.spot])
    of_main = np.array(flow.calls.caller)[events.call[returns]] == UNKNOWN
    for event in (*flow.last_writes, *returns[of_main]):
        kind, bits = events.kind[event], events.bits[event : event + 1]
        values.add(float(number_of(TYPE_NAME[kind], bits).values[0]))
        if not IS_WHOLE[kind]:
            values.update(*(bits.view(each).tolist() for each in ("f8", "f4", "i4")))
    return values


def check_pair(folder: Path, is_on_gpu: bool) -> str:
    """An output is what the program with probes prints from its memory when it ends."""
    pair, lines = read_pair(folder), []
    sides = {"port": pair.port} if is_on_gpu else {"reference": pair.reference, "port": pair.port}
    for name, given in sides.items():
        with tempfile.TemporaryDirectory() as scratch:
            is_for_nvcc = is_on_gpu and given.source.endswith(".cu")
            exact = "-fmad=false" if is_for_nvcc else "-ffp-contract=off"
            side = replace(given, callees=["main"], point="")  # which gives the inputs
            program = Program(Path(scratch), side, pair.sources, is_on_gpu, exact)
            flow, printed = Flow.read(str(program.trace(True))), program.outputs_with_probes()
        traced = last_values(flow)
        absent = {n: sum(v not in traced for v in own.values()) for n, own in printed.items()}
        total = sum(map(len, printed.values()))
        lines.append(f"{pair.name:12} {name:9} {replayed(flow, _HARNESS)}")
        lines.append(f"{'':22} {total - sum(absent.values()):8,} of {total:11,} outputs")
        lines[-1] += "".join(f"  not {count} of {n}" for n, count in absent.items() if count)
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", help="of --exact builds; or else the yardstick's")
    parser.add_argument("--gpu", action="store_true", help="only the yardstick's ports, on a GPU")
    options = parser.parse_args()
    os.environ["GOMP_NVPTX_JIT"] = "-O0"  # or the driver fuses what GCC kept apart
    for path in options.traces:
        print(f"{path}: {replayed(Flow.read(path))}")
    folders = [] if options.traces else sorted(filter(Path.is_dir, HARNESS.iterdir()))
    with ProcessPoolExecutor() as pool:
        for report in pool.map(partial(check_pair, is_on_gpu=options.gpu), folders):
            print(report, flush=True)


if __name__ == "__main__":
    main()
