"""Per-thread probes for CUDA kernels, and the line where a port parts from its reference."""

from diaggen.compare import __name__ as _  # noqa: F401
from diaggen.errors import DiaggenError

# Only a package's first import binds its name here, and `compare` must stay the function's.
del globals()["compare"]

TYPE_CHECKING = False  # importing typing would double the start-up of `diaggen cc`
if TYPE_CHECKING:
    from diaggen.api import assert_close, check, compare, expand, read_trace
    from diaggen.python.recorder import recording
    from diaggen.python.writer import TraceWriter

__all__ = [
    "DiaggenError",
    "TraceWriter",
    "assert_close",
    "check",
    "compare",
    "expand",
    "read_trace",
    "recording",
]
_MODULES = {"TraceWriter": "python.writer", "recording": "python.recorder"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'diaggen' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"diaggen.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
