"""Many variants of a function in one program, so that one build serves many comparisons."""

import json
import warnings

import diaggen

COMPILERS = {"emulated": ["--emulate", "g++"], "gpu": ["nvcc", "-arch=native"]}
_PRELUDE = """#include <math.h>
#include <stdlib.h>
#include <string.h>
enum { N = 24, M = 5 };
static double noise(int n) { return 1 + fmod(n * n * 0.6180339887 + n * 0.31, 1.0); }
"""
_MAIN = """int main(void) {
    static real x[4 * N * M], out[4 * N * M];
    void (*each[])(real *, real *) = {%s};
    for (unsigned n = 0; n < sizeof each / sizeof *each; n++) {
        for (int i = 0; i < 4 * N * M; i++) x[i] = noise(i), out[i] = 0;
        each[n](x, out);
    }
}
"""


class Variants:
    """Each is a text that defines `NAME(real *x, real *out)`. Whatever else it names with `NAME` in
    it is its own too."""

    def __init__(self, file, real="double"):
        self._file, self._real = file, real
        self._texts, self._starts, self._trace = {}, {}, None

    def add(self, text, old=None, new=None):
        if old is not None:
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        return self._texts.setdefault(text, f"variant{len(self._texts)}")

    def body(self, body, old=None, new=None):
        return self.add("void NAME(real *x, real *out) {" + body + "\n}", old, new)

    def build(self, work, *compiler):
        source = _PRELUDE + f"typedef {self._real} real;\n"
        for text, name in self._texts.items():
            self._starts[name] = source.count("\n") + 1
            source += text.replace("NAME", name) + "\n"
        work.write(self._file, source + _MAIN % ", ".join(self._texts.values()))
        work.cli(
            "cc", "--auto=variant*", *compiler, self._file, "-o", "all", "-lm", cwd=work.folder
        )
        work.run("./all", cwd=work.folder)
        self._trace = work / "trace.diag"
        return self

    def site(self, name, code):
        (text,) = (text for text, each in self._texts.items() if each == name)
        return f"{self._file}:{self._starts[name] + text[: text.index(code)].count(chr(10))}"

    def compare(self, reference, port, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return diaggen.compare(self._trace, self._trace, functions=(reference, port), **options)

    def hazards(self, work):
        """Those of each variant, as JSON has them."""
        found = {name: [] for name in self._starts}
        listed = work.cli("hazards", self._trace, "--format=json", status=None).stdout
        for each in json.loads(listed)["hazards"]:
            line = int(each["site"].rpartition(":")[2])
            found[max((at, n) for n, at in self._starts.items() if at <= line)[1]].append(each)
        return found

    def report(self, work, reference, port, *options, status=1):
        names = "--reference", reference, "--candidate", port
        return work.cli("diff", self._trace, *names, *options, status=status).stdout
