"""Runs diaggen's command in a fork of a process that has imported it already.

The tests run it thousands of times, and importing it takes longer than most of those runs.
"""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

import diaggen.__main__

_MODULES = [each.name for each in pkgutil.walk_packages(diaggen.__path__, "diaggen.")]
_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload([__name__, *_MODULES])


def run(arguments, input, env, timeout):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_bytes(input)
        child = _SERVER.Process(target=_be_diaggen, args=(arguments, env, os.getcwd(), streams))
        child.start()
        child.join(timeout)
        if child.is_alive():
            child.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
        stdout, stderr = (path.read_bytes() for path in streams[1:])
    return subprocess.CompletedProcess(arguments, child.exitcode, stdout, stderr)


def _be_diaggen(arguments, env, folder, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT if number else os.O_RDONLY), number)
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)  # multiprocessing has closed it
    sys.argv = ["diaggen", *arguments]
    diaggen.__main__.main()
