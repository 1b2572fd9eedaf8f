"""How much of a run its trace accounts for. docs/measurements.md has the method."""

from __future__ import annotations

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from yardstick.pairs import read_pair
from yardstick.programs import HARNESS, Program

from diaggen.flow.arithmetic import number_of
from diaggen.flow.elements import Elements
from diaggen.flow.events import TYPE_NAME
from diaggen.flow.fidelity import Outcome, is_statement, outcomes
from diaggen.flow.graph import Flow

_MOST_SITES = 3


def replayed(flow: Flow) -> str:
    """The share of the statements that give their recorded value again, and the worst misses."""
    counts, misses = Counter[Outcome](), Counter[str]()
    for (spot, outcome), count in outcomes(flow).items():
        meaning = flow.spots[spot]
        counts[outcome] += count * is_statement(meaning)
        if outcome is not Outcome.SAME and is_statement(meaning):
            misses[f"{outcome.value} at {os.path.basename(meaning.passage.site)}"] += count
    share = counts[Outcome.SAME] / max(counts.total(), 1)
    worst = ", ".join(f"{count:,} {where}" for where, count in misses.most_common(_MOST_SITES))
    return f"{share:8.3%} of {counts.total():11,} statements  {worst}".rstrip()


def last_values(flow: Flow) -> Iterator[tuple[str, int, float]]:
    """Each with its array and its element."""
    elements, events = Elements(flow), flow.events
    for write in flow.last_writes.tolist():
        number = number_of(TYPE_NAME[events.kind[write]], events.bits[write : write + 1])
        yield *elements.of(write), float(number.values[0])


def check_pair(folder: Path, is_on_gpu: bool) -> str:
    """An output is what the program with probes prints from its memory when it ends."""
    pair, lines = read_pair(folder), []
    for name, side in ("reference", pair.reference), ("port", pair.port):
        with tempfile.TemporaryDirectory() as scratch:
            exact = "-fmad=false" if is_on_gpu and side.source.endswith(".cu") else ""
            program = Program(Path(scratch), side, pair.sources, is_on_gpu, exact)
            flow, printed = Flow.read(str(program.trace(False))), program.outputs_with_probes()
        arrays: dict[str, dict[int, float]] = defaultdict(dict)
        for array, element, value in last_values(flow):
            arrays[array][element] = value
        traced = {value for each in arrays.values() for value in each.values()}
        absent = {n: sum(v not in traced for v in own.values()) for n, own in printed.items()}
        total = sum(map(len, printed.values()))
        lines.append(f"{pair.name:12} {name:9} {replayed(flow)}")
        lines.append(f"{'':22} {total - sum(absent.values()):8,} of {total:11,} outputs")
        lines[-1] += "".join(f"  not {count} of {n}" for n, count in absent.items() if count)
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", help="of --exact builds; or else the yardstick's")
    parser.add_argument("--gpu", action="store_true", help="run the yardstick's ports on a GPU")
    options = parser.parse_args()
    for path in options.traces:
        print(f"{path}: {replayed(Flow.read(path))}")
    folders = [] if options.traces else sorted(filter(Path.is_dir, HARNESS.iterdir()))
    with ProcessPoolExecutor() as pool:
        for report in pool.map(partial(check_pair, is_on_gpu=options.gpu), folders):
            print(report, flush=True)


if __name__ == "__main__":
    main()
