"""A reference, its sound port, and the bugs that can be planted in that. See docs/yardstick.md."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomllib

# With their counts in 55 public reports of wrong results on a GPU.
KINDS = {
    "race": 9,
    "stale": 9,
    "index": 7,
    "compiler": 6,
    "statement": 5,
    "bounds": 4,
    "unwritten": 4,
    "precision": 3,
    "overflow": 3,
    "formula": 3,
    "launch": 2,
}

MODELS = {"openacc": "-fopenacc", "openmp": "-fopenmp", "target": "-fopenmp"}


@dataclass(frozen=True)
class Side:
    source: str
    function: str
    callees: Sequence[str] = ()
    point: str = ""
    model: str = ""  # of a port that is not CUDA


@dataclass(frozen=True)
class Bug:
    name: str
    kind: str
    old: str = ""
    new: str = ""
    file: str = ""  # the port's source, unless it names a header
    also: Sequence[str] = ()
    twin: str = ""
    flags: str = ""
    gpu_flags: str = ""
    offset: int | None = None  # of `old`, which otherwise must be there just once


@dataclass(frozen=True)
class Pair:
    folder: Path
    about: str
    rtol: float
    reference: Side
    port: Side
    bugs: Sequence[Bug] = ()
    together: Sequence[Sequence[str]] = ()

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def sources(self) -> dict[str, str]:
        files = (each for each in self.folder.iterdir() if each.suffix != ".toml")
        return {each.name: each.read_text("utf-8-sig") for each in sorted(files) if each.is_file()}

    def file_of(self, bug: Bug) -> str:
        return bug.file or self.port.source

    def planted(self, bugs: Sequence[Bug]) -> dict[str, str]:
        sources = self.sources
        for bug in (each for each in bugs if each.old):
            text = sources[self.file_of(bug)]
            start = text.index(bug.old) if bug.offset is None else bug.offset
            sources[self.file_of(bug)] = text[:start] + bug.new + text[start + len(bug.old) :]
        return sources


def read_pair(folder: Path) -> Pair:
    path = folder / "pair.toml"
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        table["bugs"] = [Bug(**each) for each in table.get("bugs", ())]
        table |= {side: Side(**table[side]) for side in ("reference", "port")}
        pair = Pair(folder.resolve(), **table)
        _check(pair, pair.sources)
    except KeyError as missing:
        sys.exit(f"{path}: there is no {missing}")
    except (OSError, TypeError, ValueError) as fault:
        sys.exit(f"{path}: {fault}")
    return pair


def _check(pair: Pair, sources: Mapping[str, str]) -> None:
    reference, _ = sources[pair.reference.source], sources[pair.port.source]
    names = ["", "sound", *(bug.name for bug in pair.bugs)]  # each port has a folder of its name
    if pair.port.model not in ("", *MODELS):
        raise ValueError(f"the port's model must be one of {', '.join(MODELS)}")
    for bug in pair.bugs:
        if names.count(bug.name) > 1:
            raise ValueError(f"a bug needs a name of its own, and cannot have {bug.name!r}")
        if bug.kind not in KINDS:
            raise ValueError(f"{bug.name}: its kind must be one of {', '.join(KINDS)}")
        if bug.old and (count := sources[pair.file_of(bug)].count(bug.old)) != 1:
            raise ValueError(f"{bug.name}: `old` must be in the source once, not {count} times")
        planted = "".join(pair.planted([bug]).values())
        if absent := [each for each in bug.also if each not in planted]:
            raise ValueError(f"{bug.name}: the port does not have {absent[0]!r}")
        if bug.twin not in reference:
            raise ValueError(f"{bug.name}: the reference does not have {bug.twin!r}")
    for name in (name for group in pair.together for name in group):
        if name not in names[2:]:
            raise ValueError(f"`together` names {name}, which is no bug")
