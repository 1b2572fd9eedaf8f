"""What holds for every command, even one that runs as it is."""

from __future__ import annotations

import os
from collections.abc import Mapping

from diaggen import paths
from diaggen.files import refuse_collisions
from diaggen.launcher.command import Command
from diaggen.launcher.option_table import Role


def environment(variables: Mapping[str, str] | None = None) -> dict[str, str]:
    """With diaggen's headers on the path, which a source may include even without probes."""
    merged = {**os.environ, **(variables or {})}
    merged["CPATH"] = os.pathsep.join(filter(None, [merged.get("CPATH"), paths.TEMPLATES]))
    return merged


def protect(command: Command, inputs: list[str]) -> None:
    """Not every compiler refuses to write over its source, and none over a header."""
    depfiles = (each.value for each in command.having(Role.DEPFILE))
    for output in filter(None, [*command.outputs, *depfiles]):
        refuse_collisions([output], filter(os.path.isfile, inputs))
