"""Per-thread probes for CUDA kernels, and the line where a port parts from its reference."""

from diaggen.errors import DiaggenError

TYPE_CHECKING = False  # importing typing would double the start-up of `diaggen cc`
if TYPE_CHECKING:
    from diaggen.api import check, compare, expand, read_trace

__all__ = ["DiaggenError", "check", "compare", "expand", "read_trace"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'diaggen' has no attribute {name!r}")
    from diaggen import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
