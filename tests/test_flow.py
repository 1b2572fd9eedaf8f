"""What one trace says of each value: its element, its writer, its slice and its true value."""

import csv
import io
import json

import pytest
from flow_runs import Run, elements, event_of
from replays import Replay

import diaggen

STENCIL = """#include <string.h>
static double mean(const double *u, int at) { return (u[at - 1] + u[at + 1]) / 2; }
void smooth(double *u, double *v, double *w) {
    for (int i = 1; i < 5; i++) v[i] = mean(u, i);
    for (int i = 2; i < 4; i++) w[i] = mean(v, i);
    memset(v, 0, 6 * sizeof *v);
    w[0] = v[2];
}
int main(void) { double u[6] = {1, 2, 4, 8, 16, 32}, v[6], w[6]; smooth(u, v, w); }
"""


@pytest.mark.parametrize("compiler", ["gcc", "g++ -x c++"])
def test_reads_have_elements_and_writers_through_callees(work, compiler):
    run = Run(work, "smooth", compiler, {"s.c": STENCIL})
    read = run.only(kind="read", array="v", element=3)
    assert (read["function"], read["code"], read["value"]) == ("mean", "u[at + 1]", 10)
    assert run.source(read) == run.only(kind="write", array="v", element=3)

    reached = run.slice(run.only(kind="write", array="w", element=2))
    assert elements(reached[reached["kind"] == "read"]) == [
        *(("u", n) for n in (0, 2, 4)),
        *(("v", n) for n in (1, 3)),
    ]
    inputs = run.where(kind="read", array="u")
    after_memset = run.only(kind="read", function="smooth")
    assert {*inputs["source"], after_memset["source"]} == {-1}


def test_show_gives_assignments_tests_and_returns_and_all_gives_the_rest(work):
    run = Run(work, "smooth", "gcc", {"s.c": STENCIL})
    shown = diaggen.read_trace("trace.diag")
    assert shown["label"].tolist() == ["return", "v"] * 4 + ["return", "w"] * 2 + ["w"]
    assert run.records.dtype.names[: len(shown.dtype)] == shown.dtype.names
    assert {*run.records["kind"]} == {
        *("enter", "leave", "parameter", "read", "write", "test", "value", "result", "return"),
        "call",
    }

    def show(*options):
        return work.cli("show", "--all", "trace.diag", *options).stdout

    rows = [json.loads(line) for line in show("--format=jsonl").splitlines()]
    cells = list(csv.DictReader(io.StringIO(show("--format=csv"))))
    assert [row["record"] for row in rows] == run.records["record"].tolist()
    assert [row["element"] for row in rows] == run.records["element"].tolist()
    assert [row["source"] for row in cells] == [str(row["source"] or "") for row in rows]
    assert rows[0]["value"] is rows[0]["type"] is None
    source = run.only(kind="write", array="v", element=3)["record"]
    assert f"read      v[3] = 10.0 from {source} " in show()
    assert show("--label=w").count("\n") == 3 + 1  # its stores, and the parameter
    assert "mean" in show("--summary") and "smooth" not in show("--summary")


def test_all_of_a_trace_with_no_flow_is_its_records(work):
    work.write("t.log", "ZAP x -1.5 @ i=1 j=2 k=3 f32 k.cu:4\n# step 2, rank 1\nZAP n -7\n")
    whole, shown = diaggen.read_trace("t.log", all=True), diaggen.read_trace("t.log")
    assert whole[list(shown.dtype.names)].tolist() == shown.tolist()
    assert whole["kind"].tolist() == ["probe", "probe"]


def test_diff_numbers_records_as_show_does(work):
    Run(work, "smooth", "gcc", {"s.c": STENCIL})
    (work / "trace.diag").rename("reference.diag")
    Run(work, "smooth", "gcc", {"s.c": STENCIL.replace("= v[2]", "= 1")})
    found = diaggen.compare("reference.diag", "trace.diag", match="label")
    assert found["first_difference"]["candidate"]["record"] == len(diaggen.read_trace("trace.diag"))


def test_agreement_names_the_callees_that_it_leaves_out(work):
    Run(work, "smooth", "gcc", {"s.c": STENCIL})
    report = work.cli("diff", "trace.diag", "trace.diag", "--match=auto").stdout
    assert "callees were not compared" in report


def test_values_only_records_no_more_than_values(work):
    run = Run(work, "smooth", "--values-only gcc", {"s.c": STENCIL})
    assert run.records["label"].tolist() == [*"vvvvwww"]
    assert {*run.records["kind"]} == {"probe"}


@pytest.mark.parametrize("compiler", ["gcc", "g++ -x c++"])
def test_local_arrays_rows_and_refused_statements(work, compiler):
    text = """#include <string.h>
        struct Flags { unsigned few : 3; };
        static void first(void) { double own[4]; for (int n = 0; n < 4; n++) own[n] = 0; }
        static double second(void) { double own[4]; memset(own, 0, sizeof own); return own[1]; }
        double top(double **rows, struct Flags *flags) {
            double w[2] = {1.5, 2.5};
            first();
            rows[0][1] = w[1] + second();
            rows[1][1] = 4;
            return flags->few + w[0];
        }
        int main(void) { double a[2], b[2], *rows[] = {a, b}; struct Flags flags = {1};
            top(rows, &flags); }\n"""
    run = Run(work, "top", compiler, {"t.c": text})
    stores = run.where(kind="write", function="top")
    assert stores[["array", "element", "value"]].tolist() == [
        *(("w", 0, 1.5), ("w", 1, 2.5), ("rows[0]", 1, 2.5), ("rows[1]", 1, 4))
    ]
    assert [run.only(record=n)["code"] for n in stores[2]["operands"]] == ["w[1]", "second()"]
    assert run.only(kind="read", function="second")["source"] == -1
    assert run.only(kind="return", function="top")[["value", "opaque"]].item() == (2.5, True)


def test_replay_recovers_the_digits_that_a_run_lost(work):
    text = """struct Sum { float value; };
        static Sum plus(Sum sum, float x) { sum.value += x; return sum; }
        void lose(const float *x, float *y) {
            Sum sum = {x[0]};
            sum = plus(sum, x[1]);
            *y = (sum.value - x[0]) * x[2];
        }
        int main() { float x[] = {1e8f, 1, 3}, y; lose(x, &y); }\n"""
    run = Run(work, "lose", "g++", {"l.cpp": text})
    result, replay = run.only(kind="write", array="y"), Replay(run.flow)
    assert (result["value"], replay.value(event_of(result))) == (0, 3)
    slopes = replay.derivatives(event_of(result))
    reads = run.where(kind="read", array="x")
    assert [slopes[event_of(each)] for each in reads] == [3, 3, -3, 1]
    assert all(replay.is_source(event_of(each)) for each in reads)


ACROSS_FILES = [
    (
        "gcc",
        {
            "a.c": "#include <stdio.h>\ndouble helper(double);\n"
            'void top(double *x) { x[1] = helper(x[0] + 1); puts(""); }\n'
            "int main(void) { double x[2] = {2}; top(x); }\n",
            "b.c": "double helper(double v) { return 3 * v; }\n",
        },
    ),
    (
        "gfortran",
        {
            "b.f90": "module m; contains; real(8) function helper(v)\nreal(8) :: v\n"
            "helper = 3 * v\nend; end\n",
            "a.f90": "subroutine top(x); use m; real(8) :: x(2)\nx(2) = helper(x(1) + 1)\n"
            "call cpu_time(t); end\nreal(8) :: x(2) = 2; call top(x); end\n",
        },
    ),
]


@pytest.mark.parametrize(("compiler", "files"), ACROSS_FILES)
def test_an_opaque_call_yields_its_value_until_it_is_opened(work, compiler, files):
    def slopes(run):
        found = Replay(run.flow).derivatives(event_of(run.only(kind="write", array="x")))
        return found.get(event_of(run.only(kind="read", array="x")))

    closed = Run(work, "top", compiler, files)
    assert slopes(closed) is None
    reached = closed.slice(closed.only(kind="write", array="x"))
    assert reached[["kind", "value"]].tolist()[-3:] == [("value", 3), ("result", 9), ("write", 9)]
    (work / "trace.diag").rename("closed.diag")

    changed = {name: text.replace("3 * v", "4 * v") for name, text in files.items()}
    assert slopes(Run(work, "top helper", compiler, changed)) == 4
    report = work.cli("diff", "closed.diag", "trace.diag", status=1).stdout
    assert "the reference calls functions that are not traced: helper;" in report
    assert "--auto helper" in report and "the candidate calls" not in report


def test_a_selection_leaves_writers_unknown_and_takes_callees_along(work):
    text = """static double half(double x) { return x / 2; }
        void scan(double *u) {
            double carry = 0;
            for (int i = 0; i < 4; i++) {
                carry += half(u[i]);
                u[i] = carry;
            }
        }
        int main(void) { double u[] = {2, 4, 6, 8}; scan(u); }\n"""
    run = Run(work, "scan", "--point i=i gcc", {"s.c": text}, env={"DIAG_SELECT": "i=2"})
    assert run.where(function="half", kind="return")[["value", "i"]].tolist() == [(3, 2)]
    stored = run.only(kind="write", array="u")
    assert Replay(run.flow).value(event_of(stored)) == stored["value"] == 6
    reached = run.slice(stored)
    assert reached[(reached["kind"] == "write") & (reached["label"] == "carry")]["i"].tolist() == [
        2
    ]


def test_openmp_workers_read_what_their_caller_and_each_other_wrote(work):
    text = """void twice(double *u, double *v, double gain) {
            double scale = 2 * gain;
            #pragma omp parallel for num_threads(4)
            for (int i = 0; i < 8; i++) v[i] = scale * u[i];
            #pragma omp parallel for num_threads(4)
            for (int i = 0; i < 8; i++) u[i] = v[7 - i];
        }
        int main(void) { double u[] = {1, 2, 3, 4, 5, 6, 7, 8}, v[8]; twice(u, v, 5); }\n"""
    run = Run(work, "twice", "gcc -fopenmp", {"t.c": text})
    reads = run.where(kind="read", array="v")
    assert len(reads) == 8 and len({*reads["thread"]}) == 4
    for read in reads:
        writer = run.source(read)
        assert writer["element"] == read["element"] and writer["thread"] != read["thread"]
    assert "scale" in run.slice(run.only(kind="write", array="u", element=0))["label"]


def test_views_members_and_rows_name_their_arrays(work):
    text = """#include <vector>
        struct View { double *data; int width;
            double &operator()(int row, int column) const { return data[row * width + column]; } };
        struct Pair { int both[2]; };
        std::vector<Pair> pairs(2);
        struct Cell { float mass, speed; };
        void fill(View grid, std::vector<int> &list, Cell *cells, double (*rows)[3]) {
            for (int n = 0; n < 2; n++) grid(n, 2 * n) = n;
            for (int n = 0; n < 3; n++) list[n] = n;
            cells[2].speed = 1;
            for (int n = 0; n < 2; n++) pairs[n].both[n] = n;
            rows[1][2] = grid(1, 2);
        }
        int main() { double data[8], rows[2][3]; std::vector<int> list(3); Cell cells[3];
            fill({data, 4}, list, cells, rows); }\n"""
    run = Run(work, "fill", "g++", {"v.cpp": text})
    stores = run.where(kind="write")
    assert elements(stores[stores["label"] != "n"]) == [
        *(("cells", 5), ("grid", 0), ("grid", 6)),
        *(("list", 0), ("list", 1), ("list", 2)),
        *(("pairs.both", 0), ("pairs.both", 3), ("rows", 5)),
    ]
    assert {*run.where(label="n")["element"]} <= {0, None}
    assert run.source(run.only(code="grid(1, 2)")) == run.only(kind="write", element=6)


def test_a_trace_holds_its_sources_and_its_statements(work):
    run = Run(work, "smooth", "gcc", {"s.c": STENCIL})
    (work / "s.c").unlink()
    meaning = run.flow.meaning(event_of(run.only(kind="write", array="w", element=2)))
    assert meaning.legend.files == {"s.c": STENCIL}
    loop = meaning.legend.passages[meaning.passage.parent]
    assert (meaning.passage.kind, loop.kind, loop.site) == ("assignment", "loop", "s.c:5")


@pytest.mark.filterwarnings("ignore:bad.diag")
def test_a_damaged_trace_is_never_misread(work):
    run = Run(work, "smooth", "gcc", {"s.c": STENCIL})
    whole, fields = (work / "trace.diag").read_bytes(), ["label", "kind", "address", "element"]
    for place in range(0, len(whole), max(len(whole) // 150, 1)):
        work.write("cut.diag", whole[:place])
        with pytest.warns(UserWarning, match="cut short"):
            found = diaggen.read_trace("cut.diag", all=True)
        assert found[fields].tolist() == run.records[fields][: len(found)].tolist()

        work.write("bad.diag", whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
        try:
            found = diaggen.read_trace("bad.diag", all=True)
        except diaggen.DiaggenError as error:
            assert "bad.diag" in str(error)
        else:
            assert found[fields].tolist() == run.records[fields].tolist()
