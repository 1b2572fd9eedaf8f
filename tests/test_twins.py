"""Traces with no data flow, of ports that part from their reference's shape."""

import pytest

import diaggen

MAIN = """
int main(void) {
    static float x[N * M], out[N * M];
    for (int n = 0; n < N * M; n++) x[n] = 1 + (n * 37 % 101) / 16.f;
    work(x, out);
}
"""


def record(work, name, body, compiler=("gcc",)):
    head = "#include <math.h>\nenum { N = 16, M = 8 };\nvoid work(const float *x, float *out) {"
    source = work.write(f"{name}.c", head + body + "}" + MAIN)
    work.cli(
        "cc",
        "--values-only",
        "--auto",
        "work",
        "--point",
        "i=i",
        *compiler,
        source,
        "-o",
        name,
        "-lm",
    )
    work.run(f"./{name}", env={"DIAG_OUT": f"{name}.diag"})
    return f"{name}.diag"


def compare(work, reference, port, *change):
    assert not change or port.count(change[0]) == 1
    port = port.replace(*change) if change else port
    return diaggen.compare(record(work, "reference", reference), record(work, "port", port))


def site(body, code, name="port"):
    return f"{name}.c:{body[: body.index(code)].count(chr(10)) + 3}"


def best(report, count=1):
    return [each["candidate_site"] or each["reference_site"] for each in report["suspects"][:count]]


SMOOTH = """
    for (int i = 0; i < N; i++) {
        float slope = x[i < N - 2 ? i + 2 : N - 1] - x[i > 1 ? i - 2 : 0];
        float damped = slope / (1 + slope * slope);
        out[i] = x[i] + 0.25f * damped;
    }
"""
SMOOTH_PORT = """
    for (int i = 0; i < N + 4; i++) {
        if (i < N) {
            int east = i + 2;
            int west = i - 2;
            int far_east = east > N - 1 ? N - 1 : east;
            int far_west = west < 0 ? 0 : west;
            float slope = x[far_east] - x[far_west];
            float damped = slope / (1 + slope * slope);
            out[i] = x[i] + 0.25f * damped;
        }
    }
"""


def test_a_port_with_its_own_index_arithmetic_agrees(work):
    assert compare(work, SMOOTH, SMOOTH_PORT)["equal"]


def test_a_value_that_is_used_but_never_stored_is_no_agreement(work):
    body = """
    for (int i = 0; i < N; i++) {
        float root = sqrtf(x[i]);
        out[i] = root + 1;
        kept[i] = root;
    }""".replace("\n", " float kept[N];\n", 1)
    report = compare(work, body, body, "kept[i] = root;", "")
    assert best(report) == [site(body, "kept[i]", "reference")]


OUTPUTS = """
    for (int i = 0; i < N; i++) {
        float twice = x[i] * 2;
        float square = twice * twice - 40;
        out[i] = twice + square;
        other[i] = twice - square;
        if (out[i] < 0) out[i] = 0;
        counts[i] = (int)twice % 3;
    }""".replace("\n", " float other[N]; int counts[N];\n", 1)


@pytest.mark.parametrize(
    ("old", "new", "side"),
    [
        ("other[i] = twice - square;", "", "reference"),
        ("if (out[i] < 0) out[i] = 0;", "", "reference"),
        ("counts[i] = (int)twice % 3;", "", "reference"),
        ("% 3;", "% 3; other[i] *= 2;", "port"),
    ],
)
def test_an_output_that_is_dropped_or_spoilt_afterwards_is_no_agreement(work, old, new, side):
    assert site(OUTPUTS, old, side) in best(compare(work, OUTPUTS, OUTPUTS, old, new), 2)


def test_a_sum_that_a_port_may_leave_to_an_atomic_is_listed_as_unchecked(work):
    reference = OUTPUTS.replace("counts[i] = (int)twice % 3", "other[0] = 0; kept[0] += twice")
    reference = reference.replace("int counts[N]", "float kept[1] = {0}")
    report = compare(work, reference, reference, "kept[0] += twice;", "")
    assert report["equal"] and report["unchecked"] == [site(reference, "kept[0] +=", "reference")]


def test_a_temporary_in_another_form_is_no_twin(work):
    body = """
    for (int i = 0; i < N; i++) {
        float %s(1 + x[i] * x[i + 1]);
        out[i] = x[i] %s;
    }"""
    assert compare(
        work, body % ("divisor = ", "/ divisor"), body % ("inverse = 1 / ", "* inverse")
    )["equal"]


def test_a_selection_that_empties_a_side_says_so(work):
    compare(work, SMOOTH, SMOOTH_PORT)
    for column in 17, 99:
        done = work.cli("diff", "reference.diag", "port.diag", f"--select=i={column}", status=1)
        assert "reference.diag is empty" in done.stderr and "a branch" not in done.stdout


def test_a_dropped_last_store_is_no_agreement(work):
    report = compare(work, SMOOTH, SMOOTH_PORT, "out[i] = x[i] + 0.25f * damped;", "")
    assert not report["equal"] and best(report) == [site(SMOOTH, "out[i]", "reference")]


def test_a_last_copy_of_the_wrong_element_is_no_agreement(work):
    reference = "\nfor (int i = 1; i < N; i++) out[i] = sqrtf(x[i]) + 2;"
    port = """
    float staged[N] = {0};
    for (int i = 1; i < N; i++) staged[i] = sqrtf(x[i]) + 2;
    for (int i = 1; i < N; i++)
        out[i] = staged[i];
    """
    assert compare(work, reference, port)["equal"]
    assert best(compare(work, reference, port, "= staged[i]", "= staged[i - 1]"), 2).count(
        site(port, "out[i] = staged")
    )


ROWS = """
    for (int i = 0; i < N; i++) {
        float scale = 1 + x[i];
        float sum = 0;
        for (int m = 0; m < M; m++) sum += x[i * M + m];
        float mean = sum / M;
        for (int m = 0; m < M; m++) out[i * M + m] = scale * (x[i * M + m] - 2 * mean);
    }
"""
ROWS_PORT = """
    for (int i = 0; i < N; i++) {
        float scales[4], parts[4];
        for (int lane = 0; lane < 4; lane++) {
            float scale = 1 + x[i];
            float sum = 0;
            for (int m = lane; m < M; m += 4) sum += x[i * M + m];
            parts[lane] = sum, scales[lane] = scale;
        }
        for (int lane = 3; lane >= 0; lane--) {
            float mean = (parts[0] + parts[1] + parts[2] + parts[3]) / M;
            for (int m = lane; m < M; m += 4)
                out[i * M + m] = scales[lane] * (x[i * M + m] - 2 * mean);
        }
    }
"""


def test_lanes_that_share_a_row_agree_though_their_partial_sums_do_not(work):
    assert compare(work, ROWS, ROWS_PORT)["equal"]


@pytest.mark.parametrize("change", [("- 2 * mean", "- 3 * mean"), ("]) / M", "]) / N")])
def test_a_fault_among_lanes_is_in_the_first_three(work, change):
    assert site(ROWS_PORT, change[0]) in best(compare(work, ROWS, ROWS_PORT, *change), 3)


def test_a_double_sum_of_floats_has_a_floats_tolerance(work):
    body = """
    double total = 0;
    for (int i = 0; i < N; i++) {
        float term = x[i] / 3;
        total += term;
    }"""
    assert compare(work, body, body, "/ 3;", "/ 3.000001f;")["equal"]
    assert not compare(work, body, body, "/ 3;", "/ 3.01f;")["equal"]


ROUNDED = """
    for (int i = 0; i < N; i++) {
        float near = x[i] * 1.0f;
        %s
    }"""


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        ("float other = x[i] * 1.00001f;\nout[i] = other - near;", "cancellation"),
        ("float other = x[i];\nif (near > other) out[i] = 1;", "threshold"),
    ],
)
def test_what_is_only_rounding_is_named(work, use, cause):
    report = compare(work, ROUNDED % use, ROUNDED % use, "* 1.0f", "* 1.0000002f")
    assert not report["suspects"] and report["rounding"][0]["cause"] == cause


def test_a_wrong_constant_beside_a_small_difference_is_not_rounding(work):
    body = """
    for (int i = 0; i < N; i++) {
        float cover[2];
        for (int k = 0; k < 2; k++) cover[k] = k ? 0 : 0.999f - x[i] / 1e4f;
        out[i] = (1.0f - cover[0]) * x[i];
    }"""
    port = body.replace("k = 0; k < 2; k++", "k = 1; k >= 0; k--")
    assert best(compare(work, body, port, "1.0f -", "1.01f -")) == [site(body, "out[i]")]


def test_unrelated_programs_never_agree(work):
    other = "\nfor (int i = 0; i < N; i++) { int count = i * 3; }"
    with pytest.warns(UserWarning, match="have a twin or feed one"):
        assert not compare(work, SMOOTH, other)["equal"]


@pytest.mark.large
def test_the_plot_of_600_sites_names_only_the_suspect(work):
    pytest.importorskip("matplotlib")
    steps = "".join(f"float v{n + 1} = v{n} + {n}.5f;\n" for n in range(600))
    body = f"\nfor (int i = 0; i < N; i++) {{ float v0 = x[i];\n{steps}}}"
    compare(work, body, body, "+ 300.5f", "- 300.5f")
    work.cli("diff", "reference.diag", "port.diag", "--plot", "p.svg", status=1)
    picture = (work / "p.svg").read_text()
    assert "601 sites" in picture and picture.count("port.c:") == 1 and "v301" in picture
