"""Plants bugs in ports, and scores how well `diaggen diff` finds them. Needs Python 3.11."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from yardstick.answers import right_lines
from yardstick.mutants import mutants
from yardstick.pairs import Bug, Pair, read_pair
from yardstick.programs import DIAGGEN, HARNESS, Program, Unusable, agree
from yardstick.scores import RANDOM, SEVERAL, SOUND, Mark, Score, mark_of, table


class Port(NamedTuple):
    pair: Pair
    group: str
    bugs: Sequence[Bug]

    @property
    def name(self) -> str:
        return "+".join(each.name for each in self.bugs) or SOUND


def ports_of(pair: Pair, options: argparse.Namespace) -> Iterator[Port]:
    yield Port(pair, SOUND, [])
    yield from (Port(pair, bug.kind, [bug]) for bug in pair.bugs)
    for names in pair.together:
        yield Port(pair, SEVERAL, [bug for bug in pair.bugs if bug.name in names])
    drawn = [] if pair.port.model else mutants(pair, options.random, options.seed)
    yield from (Port(pair, RANDOM, [bug]) for bug in drawn)


def reference_of(pair: Pair, options: argparse.Namespace) -> Program:
    return Program(options.keep / pair.name / "reference", pair.reference, pair.sources)


def prepare(options: argparse.Namespace, pair: Pair) -> None:
    reference = reference_of(pair, options)
    try:
        if reference.outputs() is None:
            raise Unusable("prints no outputs")
        reference.trace(options.hints)
    except Unusable as fault:
        sys.exit(f"{pair.name}: the reference {fault}")


def score(options: argparse.Namespace, port: Port) -> Score:
    try:
        mark = judge(options, port)
    except Unusable as fault:
        if port.group != RANDOM:
            print(f"{port.pair.name}/{port.name} {fault}", file=sys.stderr)
        mark = Mark.UNUSABLE
    print(f"{port.pair.name}/{port.name}: {mark.value}", file=sys.stderr, flush=True)
    return Score(port.pair.name, port.name, port.group, mark)


def program_of(port: Port, options: argparse.Namespace) -> Program:
    pair, bugs = port.pair, port.bugs
    folder = options.keep / pair.name / ("gpu" if options.gpu else "emulated") / port.name
    flags = " ".join(bug.gpu_flags if options.gpu else bug.flags for bug in bugs)
    return Program(folder, pair.port, pair.planted(bugs), options.gpu, flags)


def judge(options: argparse.Namespace, port: Port) -> Mark:
    pair, bugs, program = port.pair, port.bugs, program_of(port, options)
    reference = reference_of(pair, options)
    is_right = agree(reference.outputs(), program.outputs(), pair.rtol)
    # A loop that may run in parallel mostly does not here, and is wrong all the same.
    is_latent = pair.port.model and all(bug.kind == "race" for bug in bugs)
    if bugs and is_right and not is_latent:
        return Mark.HARMLESS
    if not bugs and not is_right:
        raise Unusable("is not sound: its outputs are not the reference's")
    traces = [str(each.trace(options.hints)) for each in (reference, program)]
    command = [*options.diaggen, "diff", *traces, "--format", "json"]
    done = subprocess.run(command, cwd=program.folder, capture_output=True, text=True)
    (program.folder / "report.json").write_text(done.stdout + done.stderr)
    if not done.stdout:
        print(f"{pair.name}/{port.name}: {done.stderr.strip()}", file=sys.stderr)
        return Mark.MISSED if bugs else Mark.FALSE_ALARM
    return mark_of(json.loads(done.stdout), [right_lines(pair, bug, bugs) for bug in bugs])


def read_options(scratch: Path, about: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=about)
    add = parser.add_argument
    add("pairs", nargs="*", type=Path, help="folders with a pair.toml (all in pairs/)")
    add("--gpu", action="store_true", help="build the ports with nvcc, and do not emulate them")
    add("--random", type=int, default=5, metavar="N", help="random bugs for each pair (5)")
    add("--seed", type=int, default=0, help="of the random bugs (0)")
    add("--bug", action="append", metavar="NAME", help="plant only those that are named so")
    add("--no-hints", dest="hints", action="store_false", help="name one function, and no point")
    add("--keep", type=Path, default=scratch, metavar="FOLDER", help="keep and reuse the traces")
    add("--diaggen", type=shlex.split, default=DIAGGEN, metavar="COMMAND", help="whose diff")
    add("--jobs", type=int, default=os.cpu_count(), metavar="N")
    options = parser.parse_args()
    options.keep = options.keep.resolve()
    return options


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        options = read_options(Path(scratch), __doc__)
        folders = options.pairs or sorted(each.parent for each in HARNESS.glob("*/pair.toml"))
        pairs = [read_pair(each) for each in folders]
        ports = [port for pair in pairs for port in ports_of(pair, options)]
        ports = [each for each in ports if not options.bug or each.name in (SOUND, *options.bug)]
        with ThreadPoolExecutor(options.jobs) as pool:
            list(pool.map(partial(prepare, options), pairs))
            scores = list(pool.map(partial(score, options), ports))
    print(*table(scores), sep="\n")
    return any(each.mark is Mark.UNUSABLE and each.group == SOUND for each in scores)


if __name__ == "__main__":
    sys.exit(main())
