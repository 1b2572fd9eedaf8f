"""A port that keeps its reference's statements is followed back through them."""

import pytest
from support import Workspace, need
from variants import Variants

import diaggen

# As in cloud physics, most values are 0, and each term is added here and subtracted there.
REFERENCE = """
subroutine scheme(x, out)
  real(8), intent(in) :: x(24, 5, 4)
  real(8), intent(out) :: out(24, 5)
  real(8) :: gain(24, 3), excess(24), rate, held(24, 5)
  logical :: is_wet
  integer :: i, k, s
  do k = 1, 5
    do i = 1, 24
      held(i, k) = x(i, k, 1) * x(i, k, 2)
      held(i, k) = held(i, k) + x(i, k, 4)
    end do
  end do
  do k = 1, 5
    gain(:, :) = 0
    do i = 1, 24
      excess(i) = held(i, k) - 3.5d0
      is_wet = excess(i) > 0.1d0
      if (is_wet) then
        rate = excess(i) * x(i, k, 3)
        rate = rate / (1 + rate * rate)
        gain(i, 1) = gain(i, 1) + rate
        gain(i, 2) = gain(i, 2) - rate
      end if
    end do
    do i = 1, 24
      out(i, k) = held(i, k)
    end do
    do s = 1, 3
      do i = 1, 24
        out(i, k) = out(i, k) + gain(i, s) * x(i, k, s)
      end do
    end do
  end do
end subroutine
program main
  real(8) :: x(480), out(120)
  x = [(1 + mod(n * n * 0.6180339887d0 + n * 0.31d0, 1d0), n = 0, 479)]
  call scheme(x, out)
end program
"""
PORT = """
    for (int i = 0; i < N; i++) {
        real room[M + 1] = {0}, *held = room, gain[3] = {0}, rate = 0;
        for (int k = 0; k < M; k++) {
            held[k] = x[i + N * k] * x[i + N * (k + M)];
            held[k] = held[k] + x[i + N * (k + 3 * M)];
        }
        for (int k = 0; k < M; k++) {
            for (int n = 0; n < 3; n++)
                gain[n] = 0;
            real excess = held[k] - 3.5;
            int is_wet = excess > 0.1;
            if (is_wet) {
                rate = excess * x[i + N * (k + 2 * M)];
                rate = rate / (1 + rate * rate);
                gain[0] = gain[0] + rate;
                gain[1] = gain[1] - rate;
            }
            out[i + N * k] = held[k];
            for (int s = 0; s < 3; s++)
                out[i + N * k] = out[i + N * k] + gain[s] * x[i + N * (k + s * M)];
        }
    }"""
BUGS = [
    ("gain[0] + rate", "gain[0] - rate", "value"),
    ("excess > 0.1", "excess > 0.4", "value"),
    ("if (is_wet)", "if (!is_wet)", "branch"),
    ("int s = 0", "int s = 1", "extent"),
    ("int n = 0", "int n = 1", "extent"),
    ("excess = held[k]", "excess = held[k + 1]", "element"),
    ("held[k] = x[", "held[k + 1] = x[", "element"),
]
PORTS = Variants("port.c")
SOUND = PORTS.body(PORT)
WRONG = [PORTS.body(PORT, old, new) for old, new, _ in BUGS]
LACKING = PORTS.body(PORT, "rate = rate / (1 + rate * rate);", "")
TWICE_WRONG = PORTS.body(PORT.replace(*BUGS[0][:2]), "gain[1] - rate", "gain[1] + rate")


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    need("gfortran")
    work = Workspace(tmp_path_factory.mktemp("translation"))
    PORTS.build(work, "gcc")
    work.write("scheme.f90", REFERENCE)
    work.cli("cc", "--auto=scheme", "gfortran", "scheme.f90", "-o", "scheme", cwd=work.folder)
    work.run("./scheme", cwd=work.folder, env={"DIAG_OUT": "scheme.diag"})
    traces = work / "scheme.diag", work / "trace.diag"
    return lambda port: diaggen.compare(*traces, functions=(None, port))


def test_the_sound_port_agrees(compare):
    assert compare(SOUND)["verdict"] == "agree"


@pytest.mark.parametrize(("bug", "port"), list(zip(BUGS, WRONG, strict=True)), ids=str)
def test_the_line_where_the_two_first_part(compare, bug, port):
    first, *_ = compare(port)["suspects"]
    assert (first["candidate_site"], first["kind"]) == (PORTS.site(port, bug[1]), bug[2])


def test_a_missing_statement_has_its_twin_and_its_place(compare):
    first, *_ = compare(LACKING)["suspects"]
    line = REFERENCE[: REFERENCE.index("rate = rate /")].count("\n") + 1
    assert (first["kind"], first["reference_site"]) == ("missing", f"scheme.f90:{line}")
    assert first["candidate_site"] in [PORTS.site(LACKING, e) for e in ("rate = ex", "gain[0] =")]


def test_two_bugs_on_the_way_to_one_output(compare):
    sites = {each["candidate_site"] for each in compare(TWICE_WRONG)["suspects"][:2]}
    assert sites == {PORTS.site(TWICE_WRONG, each) for each in ("gain[0] = g", "gain[1] = g")}
