"""A file's legend as C, with the sites that its spots stand for when only values are recorded."""

from __future__ import annotations

import hashlib
from functools import cached_property

from diaggen.emit.cstrings import bytes_string, c_string
from diaggen.emit.roles import Roles
from diaggen.fields import CODES, FIELDS
from diaggen.lang.legend import Act, Spot
from diaggen.lang.marks import Marking, Trait
from diaggen.options import Options
from diaggen.templating import builtin_macros

_FLAGS = {trait: FIELDS[f"FLAG_{trait.name}"].packed(1) for trait in Trait if trait}


class LegendTable:
    def __init__(self, marking: Marking) -> None:
        self._marking = marking
        self._packed = marking.legend.packed()
        digest = int.from_bytes(hashlib.sha256(self._packed).digest()[:8], "little")
        self.id = digest >> CODES["SPOT_LEGEND_SHIFT"] + 1  # Fortran's integers have a sign
        self.name = f"diag_flow_{self.id:09x}"

    def flags_of(self, spot: int) -> int:
        traits = self._marking.traits[spot]
        return sum(bit for trait, bit in _FLAGS.items() if trait in traits)

    def _site_of(self, spot: Spot) -> str:
        legend = self._marking.legend
        passage = legend.passages[spot.passage]
        lines = f"{spot.label} {passage.site}", legend.routines[passage.routine].name, passage.text
        return c_string("\n".join(lines) if spot.is_shown else "")

    @cached_property
    def text(self) -> str:
        legend, macros = self._marking.legend, builtin_macros("flow.j2")
        macro = macros.fortran_legend if legend.is_fortran else macros.legend
        sites = list(map(self._site_of, legend.spots))
        tables = map(bytes_string, (self._packed, Roles(legend).packed()))
        marks_launches = any(each.act is Act.LAUNCH for each in legend.spots)
        return str(macro(self.name, hex(self.id), sites, *tables, marks_launches))


def device_suffix(marking: Marking | None, options: Options) -> str:
    """What ends the names of a Fortran file's own entries to the recorder, if it needs any."""
    is_offloaded = (
        marking and marking.legend.is_fortran and options.build and options.build.offloads
    )
    return f"{LegendTable(marking).id:09x}" if marking and is_offloaded else ""
