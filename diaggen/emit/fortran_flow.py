"""Probes of data flow in Fortran. The code itself is in templates/probes/flow.F90.j2."""

from __future__ import annotations

from collections.abc import Sequence

from diaggen.emit.legends import LegendTable, device_suffix
from diaggen.fields import CODES, FIELDS
from diaggen.lang.marks import BareBody, Marking, Note, Trait, with_wrappers
from diaggen.lang.placing import PlacedProbe
from diaggen.options import Options
from diaggen.probes import Point
from diaggen.templating import builtin_macros

_OF_ANY_RANK = ("ARRAY", "MOVE", "ANCHOR", "ARRIVED")
_WITH_NO_DEVICE = dict.fromkeys(("OPEN", "FORK", "TRIP", "CLOSE", "OFFLOAD", "RETURN"), "MARK")
_WITH_NO_DEVICE |= dict.fromkeys(("MOVE", "ANCHOR", "ARRIVED"), "BREAK") | {"SETTLED": "SEE"}


class FlowCode:
    def __init__(self, marking: Marking, module: str, options: Options) -> None:
        self.table = LegendTable(marking)
        self._traits = marking.traits
        self._module = f"{module}_flow"
        self._takes_any_rank = bool(options.build and options.build.takes_any_rank)
        self._suffix = device_suffix(marking, options)
        self._family = options.build.offloads if options.build else ""
        self._macros = builtin_macros("flow.F90.j2")

    def runtime(self, selectors: str) -> str:
        first_spot = self.table.id << CODES["SPOT_LEGEND_SHIFT"]
        parts = self._takes_any_rank, self._family, self._suffix
        return str(self._macros.runtime(self._module, selectors, first_spot, *parts))

    def use(self) -> str:
        return str(self._macros.use(self._module))

    def proof(self, array: str) -> str:
        return str(self._macros.proof(array))

    def _spot(self, index: int) -> str:
        return str(
            self._macros.spot(FIELDS["SPOT_INDEX"].packed(index) | self.table.flags_of(index))
        )

    def note(self, note: Note, coordinates: Sequence[str], argument: str = "") -> str:
        """`argument` is for a note that has none of its own."""
        if note.form in _OF_ANY_RANK and not self._takes_any_rank:
            return ""
        form = note.form if self._family else _WITH_NO_DEVICE.get(note.form, note.form)
        if form == "SEE" and note.spot is not None and self._is_by_value(note.spot):
            form = "NOTE"
        spot = "" if note.spot is None else self._spot(note.spot)
        where = self._macros.where(note.point.axes, coordinates) if note.point else ""
        return str(self._macros.note(form, spot, note.arguments or [argument], where))

    def probe(
        self, placed: PlacedProbe, codes: Sequence[str], coordinates: Sequence[str], when: str
    ) -> str:
        """One that is placed by hand in offloaded code."""
        lead = [self.note(e._replace(point=e.point or Point()), coordinates) for e in placed.lead]
        pairs = zip(placed.spots, codes, strict=True)
        events = [self.note(Note("SEE", spot), (), f"({code})") for spot, code in pairs]
        return str(self._macros.probe(lead, events, when))

    def bare(self, body: BareBody) -> tuple[str, str]:
        """What stands before it, and after."""
        before = self._macros.bare(self._spot(body.entry), body.is_named)
        return str(before), str(self._macros.after_bare(body.is_named))

    def expression(self, code: str) -> str:
        return with_wrappers(code, self._wrapper)

    def _wrapper(self, index: int) -> str:
        return str(self._macros.wrapper(self._spot(index), self._is_by_value(index)))

    def _is_by_value(self, index: int) -> bool:
        return not (self._family or self._traits[index] & (Trait.ADDRESS | Trait.RISKY))
