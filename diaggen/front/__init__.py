"""The front ends. Each turns a source into a draft: the program's own text, and its sites."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from diaggen.probes import Site
from diaggen.source.diagnostics import Diagnostic
from diaggen.source.traced import Traced


class Draft(NamedTuple):
    text: Traced  # the program without its probes
    sites: Sequence[Site]
    changed: bool  # whether the front end made anything of the source
    included: Sequence[str]
    names_read: Collection[str]  # those that a -D would have had an effect on
    diagnostics: Sequence[Diagnostic]
