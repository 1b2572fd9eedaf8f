"""Warns of the loops that a compiler runs in parallel only while they have no probes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from diaggen.front.auto.flow.chart import Plan
from diaggen.options import Build
from diaggen.source.diagnostics import Code, Diagnostic
from diaggen.source.traced import Traced


def serialised(plans: Sequence[Plan], build: Build, text: Traced) -> Iterator[Diagnostic]:
    """OpenACC leaves those of `kernels` to the optimiser, which takes a probe for a dependence."""
    if build.offloads != "acc" or "__OPTIMIZE__" not in (build.macros or ()):
        return
    pragmas = dict.fromkeys(each for plan in plans for each in plan.statement.pragmas)
    for pragma in (each for each in pragmas if each.is_like("acc kernels")):
        message = "with probes, the compiler may run the loops of this `kernels` on one thread"
        mend = "`diaggen hazards` still finds their races; an `acc parallel loop` stays parallel"
        yield text.position(pragma.start).diagnose(Code.PARALLEL_REGION, message, mend)
