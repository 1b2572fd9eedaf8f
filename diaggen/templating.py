"""Loads templates/probes/, from which all emitted code comes."""

from __future__ import annotations

import os
from functools import cache
from typing import Any

from jinja2 import Environment, StrictUndefined, Template

from diaggen import paths


def builtin_text(name: str) -> str:
    with open(os.path.join(paths.TEMPLATES, "probes", name), encoding="utf-8") as file:
        return file.read()


@cache
def builtin_template(name: str) -> Template:
    return _trusted_environment().from_string(builtin_text(name))


def builtin_macros(name: str) -> Any:
    return builtin_template(name).module


@cache
def _trusted_environment() -> Environment:
    return Environment(undefined=StrictUndefined, optimized=False)
