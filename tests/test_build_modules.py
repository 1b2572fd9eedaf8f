"""The CMake package, Meson and depfiles, in the projects that people really have."""

import os

import pytest
from support import need, records

GENERATORS = ["Unix Makefiles", "Ninja"]
PHYSICS = 'module physics\ncontains\nsubroutine s\n{{ DIAG("1") }}\nend\nend\n'
FIXED = '      SUBROUTINE T\n      {{ DIAG("2") }}\n      END\n'
MAIN = 'use physics\ncall s\ncall t\n{{ DIAG("3") }}\nend\n'


def configure(work, generator, *switches):
    need("ninja")
    package = work.cli("path", "cmake").stdout.strip()
    done = work.run("cmake", "-Bbuild", "-G", generator, f"-Ddiaggen_DIR={package}", *switches)
    assert done.stderr == ""


def project(language, body, version="3.20"):
    return f"""cmake_minimum_required(VERSION {version})
        project(p {language})
        find_package(diaggen REQUIRED)
        {body}\n"""


def build_twice(work, *command):
    def times():
        made = (path for path in (work / "build").rglob("*") if path.suffix in ("", ".o", ".F90"))
        return {
            path: path.stat().st_mtime_ns for path in made if path.is_file() and path.name[0] != "."
        }

    work.run(*command)
    before = times()
    work.run(*command)
    assert times() == before


def values(work, program="build/app"):
    return [record.value for record in records(work.run(program).stdout)]


def write_fortran(work):
    return (
        work.write("main.F90.j2", MAIN),
        work.write("m.f90.j2", PHYSICS),
        work.write("t.F.j2", FIXED),
    )


@pytest.mark.parametrize("generator", GENERATORS)
def test_fortran_under_cmake(work, generator):
    templates = " ".join(write_fortran(work))
    body = f"""add_executable(app)\ndiaggen_target_sources(app {templates})
        add_library(again OBJECT)\ndiaggen_target_sources(again t.F.j2)"""
    work.write("CMakeLists.txt", project("Fortran", body))
    for switch, expected in ("ON", ["1", "2", "3"]), ("OFF", []):
        configure(work, generator, f"-DDEBUGOUTPUT={switch}")
        build_twice(work, "cmake", "--build", "build")
        assert values(work) == expected


@pytest.mark.parametrize("on", [True, False])
def test_fortran_under_meson(work, on):
    work.write(
        "meson.build",
        f"""project('p', 'fortran')
        sources = []
        foreach name : {list(write_fortran(work))}
          sources += custom_target(input: name, output: '@BASENAME@', depfile: '@BASENAME@.d',
            command: ['diaggen', 'expand', '@INPUT@', '-o', '@OUTPUT@', '--depfile', '@DEPFILE@'])
        endforeach
        executable('app', sources, fortran_args: {["-cpp", *["-DDEBUGOUTPUT"] * on]})""",
    )
    work.run("meson", "setup", "build")
    build_twice(work, "ninja", "-C", "build")
    assert values(work) == ["1", "2", "3"] * on


@pytest.mark.parametrize("generator", GENERATORS)
def test_generator_expressions(work, generator):
    work.write("one/a.j2", "1")
    work.write("two dirs/b.j2", "2")
    work.write("src/broken.c.j2", "#error not in this configuration")
    work.write(
        "src/main.c.j2",
        '{% set n %}{% include "a.j2" %}{% include "b.j2" %}{{ X }}{{ Y }}'
        "{% endset %}\nint main(void) { {{ DIAG(n) }} }",
    )
    body = """add_executable(app)
        target_include_directories(app PRIVATE one "two dirs")
        diaggen_target_sources(app src/main.c.j2 $<$<CONFIG:Debug>:src/broken.c.j2>
          INCLUDE_DIRS $<TARGET_PROPERTY:app,INCLUDE_DIRECTORIES> $<INSTALL_INTERFACE:none>
          OPTIONS $<$<CONFIG:Debug>:--bad> "$<$<CONFIG:Release>:-DX=3;-DY=4>")"""
    work.write("CMakeLists.txt", project("C", body))
    configure(work, generator, "-DDEBUGOUTPUT=ON", "-DCMAKE_BUILD_TYPE=Release")
    build_twice(work, "cmake", "--build", "build")
    assert values(work) == ["1234"]


@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.parametrize("version", ["3.10", "3.20"])
def test_old_policies_other_folders_and_source_properties(work, generator, version):
    work.write("sub/k.cu.j2", '#include <diaggen/emu.h>\nint main() { {{ DIAG("EARLY + LATE") }} }')
    work.write(
        "sub/CMakeLists.txt",
        """set_source_files_properties(k.cu.j2 PROPERTIES COMPILE_OPTIONS -DEARLY=1)
        diaggen_target_sources(app k.cu.j2)""",
    )
    body = """add_executable(app)
        add_subdirectory(sub)
        set_source_files_properties(sub/k.cu.j2 PROPERTIES COMPILE_DEFINITIONS "LATE=2;UNUSED")"""
    work.write("CMakeLists.txt", project("CXX", body, version))
    configure(work, generator, "-DDEBUGOUTPUT=ON", "-DDEVICEEMU=ON")
    build_twice(work, "cmake", "--build", "build")
    assert values(work) == ["3"]


@pytest.mark.parametrize("folder", ["R&D", "o'neil", "a^b"])
def test_ninja_follows_an_include_whose_name_it_cannot_read(work, folder):
    include = work.write(f"{folder}/i.j2", "old")
    work.write("k.j2", '{% include "i.j2" %}')
    command = f'diaggen expand --no-synclines -I "{folder}" $in -o $out --depfile $out.d'
    work.write("build.ninja", f"rule x\n command = {command}\n depfile = $out.d\nbuild k: x k.j2\n")
    work.run("ninja")
    assert "no work" in work.run("ninja").stdout
    work.write(include, "new")
    os.utime(include, (2**32, 2**32))
    work.run("ninja")
    assert (work / "k").read_text() == "new"
