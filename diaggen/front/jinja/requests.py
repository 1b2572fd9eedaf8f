"""Follows each call of a built-in macro by the marker that it leaves in the output."""

from __future__ import annotations

import re
from collections.abc import Callable

from diaggen import limits
from diaggen.front.jinja.macros import request_of
from diaggen.front.jinja.markers import MARKER, MARKER_COUNT, marker_for, marker_index
from diaggen.front.jinja.sandbox import Refusal
from diaggen.probes import MACRO_NAMES, Call, Request, Site
from diaggen.source.diagnostics import Code
from diaggen.source.text import error
from diaggen.source.traced import Traced

_TOO_MANY = Code.LIMIT, f"more than the limit of {limits.PROBES:,} probes", "split the file"


class Requests:
    """All calls made while one source is rendered, each under its own marker."""

    def __init__(self) -> None:
        # A request has no call until a tag has output its marker.
        self._requests: list[tuple[Request, Call | None]] = []
        self.macros = {name: self._macro(name) for name in MACRO_NAMES}

    def _macro(self, name: str) -> Callable[..., str]:
        return lambda *arguments, **named: self.add(request_of(name, arguments, named))

    def attribute(self, text: str, call: Call) -> str:
        """Give the markers in a tag's output their call.

        A macro that makes nothing but probes is itself a probe, so its call is theirs.
        """
        gives_value = call.text.startswith("{{", call.start)
        only_probes = gives_value and not MARKER.sub("", text).strip(" \t\r\n;")

        def with_call(marker: re.Match[str]) -> str:
            request, inner_call = self._requests[marker_index(marker[0])]
            return marker[0] if inner_call and not only_probes else self.add(request, call)

        return MARKER.sub(with_call, text)

    def extract(self, output: Traced) -> tuple[Traced, list[Site]]:
        """The output with blanks for its markers, and the site of each."""
        sites: list[Site] = []
        for marker in MARKER.finditer(output):
            request, call = self._requests[marker_index(marker[0])]
            call = call or Call(output, marker.start(), marker.start())
            if len(sites) >= limits.PROBES:
                raise error(call.position(), *_TOO_MANY)
            sites.append(Site(*marker.span(), request, call))
        return Traced(MARKER.sub("  ", output), output.starts, output.origins), sites

    def add(self, request: Request, call: Call | None = None) -> str:
        if len(self._requests) >= MARKER_COUNT:
            raise Refusal(*_TOO_MANY)
        self._requests.append((request, call))
        return marker_for(len(self._requests) - 1)
