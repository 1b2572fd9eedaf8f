"""Tells the system's headers, which get no probes, from the user's."""

from __future__ import annotations

import os
from functools import cache

from diaggen import paths

_SYSTEM_ROOTS = ("/usr/include", "/usr/lib", "/usr/lib64", "/usr/local/include", paths.TEMPLATES)
# Files that only CUDA's and ROCm's own folders have. A stand-in for cuda_runtime.h is the user's.
_TOOLKIT_MARKS = ("crt/host_config.h", "cuda_device_runtime_api.h", "hip/hip_version.h")


def is_systems(path: str) -> bool:
    """Whether a file or folder is the system's, whichever option led to it."""
    return _is_within_system(os.path.realpath(path))


@cache
def _is_within_system(path: str) -> bool:
    is_toolkit = any(os.path.isfile(os.path.join(path, mark)) for mark in _TOOLKIT_MARKS)
    parent = os.path.dirname(path)
    return path in _SYSTEM_ROOTS or is_toolkit or (parent != path and _is_within_system(parent))


def nearest_folder(path: str, folders: set[str]) -> str | None:
    """The innermost of these real paths that holds a file."""
    folder = os.path.realpath(os.path.dirname(path))
    while folder not in folders and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return folder if folder in folders else None
