"""Runs the compiler and its tools, and passes on what they say."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Mapping

from diaggen.errors import file_error
from diaggen.launcher.surroundings import environment

Result = subprocess.CompletedProcess[bytes]


def run(
    words: list[str],
    variables: Mapping[str, str] | None = None,
    stdin: bytes | None = None,
    is_captured: bool = True,
) -> Result:
    try:
        return subprocess.run(
            words,
            input=stdin,
            capture_output=is_captured,
            env=environment(variables),
            close_fds=False,  # Make's job server is in inherited descriptors
        )
    except OSError as cause:
        raise file_error("run", words[0], cause) from None


def relay(done: Result) -> int:
    for stream, said in (sys.stdout, done.stdout), (sys.stderr, done.stderr):
        stream.buffer.write(said)
        stream.buffer.flush()
    return status_of(done)


def status_of(done: Result) -> int:
    """As a shell would give it."""
    return done.returncode if done.returncode >= 0 else 128 - done.returncode


def say(text: str) -> None:
    sys.stderr.buffer.write(text.encode("utf-8", "surrogateescape") + b"\n")
    sys.stderr.buffer.flush()


def warn(message: str) -> None:
    say(f"diaggen: warning: {message}")


def contents(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""  # the compiler will say what is wrong with it
