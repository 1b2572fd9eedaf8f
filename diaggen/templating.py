"""Loads templates/probes/, from which all emitted code comes."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cache
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined, Template
from jinja2.bccache import Bucket, FileSystemBytecodeCache

from diaggen import paths


def builtin_text(name: str) -> str:
    with open(os.path.join(paths.TEMPLATES, "probes", name), encoding="utf-8") as file:
        return file.read()


@cache
def builtin_template(name: str) -> Template:
    return _trusted_environment().get_template(name)


def builtin_macros(name: str) -> Any:
    return builtin_template(name).module


@cache
def _trusted_environment() -> Environment:
    return Environment(
        loader=FunctionLoader(builtin_text),
        bytecode_cache=_CompiledTemplates(os.path.join(paths.cache(), "templates")),
        undefined=StrictUndefined,
        optimized=False,
    )


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling them takes longer than expanding a small file. The cache may be out of reach."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            os.makedirs(self.directory, exist_ok=True)
            super().dump_bytecode(bucket)
