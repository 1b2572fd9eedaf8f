"""Probes of data flow in C, C++ and CUDA. The code itself is in templates/probes/flow.j2."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from diaggen.emit.legends import LegendTable
from diaggen.emit.writer import Insertion
from diaggen.lang.marks import BareBody, Joint, Mark, Note
from diaggen.lang.placing import PlacedProbe
from diaggen.probes import Point
from diaggen.templating import builtin_macros

_WITH_POINT = ("NAMED", "AT")


class FlowCode:
    def __init__(self, table: LegendTable, where: Callable[[Point | None], str]) -> None:
        self._table = table
        self._where = where
        self._macros = builtin_macros("flow.j2")

    def _spelt(self, note: Note, *more: str) -> str:
        arguments, table = [*note.arguments, *more], self._table
        if note.form in _WITH_POINT:
            arguments.append(self._where(note.point))
        if note.spot is not None:
            arguments.insert(0, self._macros.spot(table.name, note.spot, table.flags_of(note.spot)))
        return str(self._macros.note(note.form, arguments))

    def around(self, mark: Mark) -> str:
        """With a NUL in place of the code that the mark spans."""
        if mark.joint is Joint.AROUND:
            return self._spelt(mark.before[0], "\0")
        joined = getattr(self._macros, mark.joint.name.lower())
        return str(joined(list(map(self._spelt, mark.before)), list(map(self._spelt, mark.after))))

    def bare(self, body: BareBody) -> Iterator[Insertion]:
        """All at the start of the function's body, but the last, which ends that."""
        start, macros = body.start, self._macros
        yield from (Insertion(start, start, "", "", repeated=each) for each in body.hoisted)
        test = self._spelt(Note("BARE_NAMED" if body.is_named else "BARE_CALLEE", body.entry))
        opening = Insertion(start, start, macros.bare(test, body.labels), "")
        yield opening._replace(repeated=(start, body.end), changes=body.changes)
        yield Insertion(start, start, macros.probed(), "")
        yield Insertion(body.end, body.end, macros.after_probed())

    def probe(self, placed: PlacedProbe, codes: Sequence[str], when: str, count: str) -> str:
        """One that is placed by hand in offloaded code."""
        values = (self._macros.value(code, bool(count)) for code in codes)
        events = map(self._spelt, (Note("OWN", each) for each in placed.spots), values)
        lead = list(map(self._spelt, placed.lead))
        return str(self._macros.probe(lead, list(events), when, count))
