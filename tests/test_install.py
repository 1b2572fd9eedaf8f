"""The package works when installed outside the checkout."""

import os
import shutil
import sys

import pytest
from support import ON, ROOT, records


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installed_package_expands(work, route):
    junk = shutil.ignore_patterns(".*", "build", "__pycache__")
    shutil.copytree(ROOT, "project", symlinks=True, ignore=junk)
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    if route == "wheel":
        work.run(sys.executable, "-m", "build", "--no-isolation", "project")  # through the sdist
        (package,) = (work / "project/dist").glob("*.whl")
    else:
        git = ["git", "-C", "project", "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Add all"]):
            work.run(*git, *arguments)
        package = f"git+{(work / 'project').as_uri()}"
    work.run(*pip, "--target", "site", package)
    shutil.rmtree("project")

    env = {"PYTHONPATH": str(work / "site")}
    shutil.copy(ROOT / "examples/kernel.cu.j2", ".")
    work.run("site/bin/diaggen", "expand", "kernel.cu.j2", "-o", "k.cu", "--depfile=d", env=env)
    assert os.path.join("site", "diaggen", "templates") in (work / "d").read_text()
    assert len(records(work.run(work.build("emu", "k.cu", ON)).stdout)) == 3
    for what, inside in (
        ("include", "/diaggen/emu.h"),
        ("cmake", "/diaggenConfig.cmake"),
        ("make", ""),
    ):
        path = work.run("site/bin/diaggen", "path", what, env=env).stdout.strip() + inside
        assert path.startswith(str(work / "site")) and os.path.isfile(path)
