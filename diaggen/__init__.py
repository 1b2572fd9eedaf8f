"""Per-thread probes for CUDA kernels, and the line where a port parts from its reference."""

from diaggen.api import check, compare, expand, read_trace
from diaggen.errors import DiaggenError

__all__ = ["DiaggenError", "check", "compare", "expand", "read_trace"]
