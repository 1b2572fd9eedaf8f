"""Runs the manual."""

import re
import shutil

import pytest
from support import ROOT, need

from diaggen.cli import cli
from diaggen.source.diagnostics import Code

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TOOLS = {"cmake": "cmake", "meson": "meson", "iconv": "iconv", "gfortran": "gfortran"}
TOOLS |= {"-lOpenCL": "clinfo", "clang-19": "clang-19"}


def text_of(name):
    return PAGES[name].read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}(.*)\n((?s:.*?))^```", text, re.MULTILINE)


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(text_of(name), "console")])
def test_commands_print_what_the_page_shows(work, monkeypatch, name):
    shutil.copytree(ROOT / "examples", "examples", ignore=shutil.ignore_patterns("build"))
    session = "".join(body for _, body in blocks(text_of(name), "console"))
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
        need(*(tool for word, tool in TOOLS.items() if word in re.split(r'[\s"]', command)))
        if command.startswith("cd "):
            monkeypatch.chdir(command[3:])
            continue
        output = work.run("sh", "-c", f"exec 2>&1; {command}", status=None if shown else 0).stdout
        parts = re.split(r"^\.\.\.\n|\.\.\.", shown or "...", flags=re.MULTILINE)
        assert re.fullmatch(".*?".join(map(re.escape, parts)), output, re.DOTALL), output


@pytest.mark.parametrize("code", Code, ids=lambda code: code.label)
def test_each_code_has_a_wrong_and_a_right_example(work, code):
    section = text_of("diagnostics.md").split(f"\n### {code.label}\n")[1].split("\n##")[0]
    if sessions := blocks(section, "console"):
        assert f"[{code.label}]" in sessions[0][1]
        return
    ((options, change),) = blocks(section, "diff")
    for side, expected in ("-", {(code.severity, code.label)}), ("+", set()):
        lines = [line[1:] for line in change.splitlines(keepends=True) if line[0] in (" ", side)]
        done = work.cli("check", *options.split(), work.write("k", "".join(lines)), status=None)
        assert set(re.findall(r": (error|warning): .* \[(.*)\]\n", done.stderr)) == expected
        assert done.returncode == (side == "-" and code.severity == "error")


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", text_of(name))
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[name].parent / path if path else PAGES[name]
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_option_is_listed():
    parameters = [parameter for command in cli.commands.values() for parameter in command.params]
    options = {word for parameter in parameters for word in parameter.opts if word[0] == "-"}
    assert options - set(re.findall(r"`(--?[\w-]+)", text_of("commands.md"))) == set()


def test_the_readme_quotes_its_example():
    ((_, kernel),) = blocks(text_of("README.md"), "cuda")
    assert kernel in (ROOT / "examples/kernel.cu.j2").read_text()
