"""diaggen/log.h."""

import pytest

PROGRAM = r"""#include <diaggen/log.h>
void silence(void);
static const char *clobber(void) { errno = EPERM; return "100%s"; }
static int leave(int how) {
    errno = EDOM;
    if (how == 'e') ERROR_EXIT("plain %d", 1);
    ERROR_EXIT_WITH_ERRNO("%s", clobber());
}
int main(int count, char **arguments) {
    printf("out\n");
    errno = ENOENT;
    TRACE("no arguments");
    TRACE("%s\n", clobber());
    ERROR("%s", clobber());
    ERROR_WITH_ERRNO("%s", clobber());
    silence();
    TRACE("silenced");
    diag_set_trace(1);
    TRACE("%5000d", errno == ENOENT);
    return count > 1 ? leave(*arguments[1]) : 0;
}
"""
OTHER = "#include <diaggen/log.h>\nvoid silence(void) { diag_set_trace(0); }\n"
TRACES = ["./program:k.c:main:12: no arguments", "./program:k.c:main:13: 100%s"]
ERRORS = ["./program:k.c:14: 100%s", "./program:k.c:15: 100%s: No such file or directory"]
LONG = f"./program:k.c:main:19: {1:5000}"


@pytest.mark.parametrize("compiler", ["c", "clang", "musl", "c++11", "clang++", "nvcc"])
def test_messages(work, compiler):
    sources = work.write("k.c", PROGRAM), work.write("other.c", OTHER)
    program = work.build(compiler, *sources, "-DDEBUG", "-O2")
    together = work.run("sh", "-c", "./program 2>&1").stdout
    assert together.splitlines() == ["out", *TRACES, *ERRORS, LONG]
    assert work.run(program, env={"DIAG_TRACE": "0"}).stderr.splitlines() == [*ERRORS, LONG]

    program = work.build(compiler, *sources)
    assert work.run(program, "e", status=1).stderr.splitlines() == [
        *ERRORS,
        "./program:k.c:6: plain 1",
    ]
    last = work.run(program, "w", status=1).stderr.splitlines()[-1]
    assert last.startswith("./program:k.c:7: 100%s: ") and "domain" in last.lower()


def test_errors_are_worded_as_by_glibc(work):
    source = """#include <diaggen/log.h>
        #include <error.h>
        #define BOTH(code) errno = code; ERROR_WITH_ERRNO("a %d", 1); \\
            error_at_line(0, code, __FILE__, __LINE__, "a %d", 1)
        int main(void) { BOTH(EIO); BOTH(0); }"""
    lines = work.run(work.build("c", work.write("k.c", source))).stderr.splitlines()
    assert (len(lines), lines[::2]) == (4, lines[1::2])


@pytest.mark.parametrize("flags", [[], ["-DDEBUG"]])
@pytest.mark.parametrize("compiler", ["c", "c++11"])
def test_the_compiler_checks_formats(work, compiler, flags):
    macros = ["TRACE", "ERROR", "ERROR_WITH_ERRNO", "ERROR_EXIT", "ERROR_EXIT_WITH_ERRNO"]
    calls = "".join(f'{name}("%s", 1);\n' for name in macros)
    source = work.write("k.c", f"#include <diaggen/log.h>\nvoid wrong(void) {{\n{calls}}}")
    errors = work.compile(compiler, "-c", source, *flags, status=1).stderr
    assert errors.count("[-Werror=format=]") == len(macros)


def test_lines_from_several_threads_stay_whole(work):
    source = """#include <diaggen/log.h>
        #include <thread>
        void talk() { for (int n = 0; n < 500; n++) TRACE("%2000s", "word"); }
        int main() { std::thread other(talk); talk(); other.join(); }"""
    lines = work.run(work.build("emu", work.write("k.cc", source), "-DDEBUG")).stderr.splitlines()
    assert lines == [f"./program:k.cc:talk:3: {'word':>2000}"] * 1000
