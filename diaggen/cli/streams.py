"""Standard output and error, as bytes, with a closed pipe as no error."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from diaggen.errors import file_error


def _write(stream: TextIO, text: str) -> bool:
    try:
        stream.buffer.write(text.encode("utf-8", "surrogateescape"))
        stream.buffer.flush()
    except OSError as cause:
        # Python would flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if isinstance(cause, BrokenPipeError):
            return False
        raise file_error("write", "standard output", cause) from None
    return True


def write_output(text: str) -> bool:
    """Whether anyone is still reading."""
    return _write(sys.stdout, text)


def write_error(message: str, end: str = "\n") -> None:
    _write(sys.stderr, message + end)
