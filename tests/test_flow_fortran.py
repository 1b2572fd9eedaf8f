"""The data flow of Fortran: dummies, sections, masks and the arrays of modules."""

import math

import pytest
from flow_runs import Run, elements, event_of
from replays import Replay

import diaggen
from diaggen.flow.graph import Flow

COLUMN = """module physics
contains
  pure real(8) function weight(t)
    real(8), intent(in) :: t
    weight = exp(-t)
  end function
  subroutine add(total, part)
    real(8) :: total, part
    total = total + part
  end subroutine
  subroutine column(t, q, total)
    real(8) :: t(0:, :), q(3), total
    integer :: k
    total = 0
    do k = 1, 3
      q(k) = weight(t(1, k))
      call add(total, q(k))
    end do
    t(0, :) = q * total
  end subroutine
end module
use physics
real(8) :: t(2, 3) = reshape([1, 2, 3, 4, 5, 6], [2, 3]), q(3), total
call column(t, q, total)
end
"""


def test_fortran_through_dummies_and_sections(work):
    run = Run(work, "column", "gfortran", {"c.f90": COLUMN})
    last = run.only(kind="write", array="t", element=4)
    reached = run.slice(last)
    assert elements(reached[reached["array"] == "t"]) == [("t", n) for n in (1, 3, 4, 5)]
    total = run.where(kind="write", function="add")[-1]
    assert run.source(run.where(kind="read", code="total", function="column")[-1]) == total
    assert event_of(total) in run.flow.last_writes

    slopes = Replay(run.flow).derivatives(event_of(last))
    by_input = slopes[event_of(run.only(kind="read", array="t", element=1))]
    assert by_input == pytest.approx(-math.exp(-2) * math.exp(-6), rel=1e-12)


@pytest.mark.parametrize("name", ["m.f90", "m.f"])
def test_a_mask_lets_only_its_elements_be_written(work, name):
    text = """      subroutine clip(u, v)
      real :: u(4), v(4)
      where (u > 2) u = u / 8
      where (u < 1)
        v = 2 * u
      elsewhere
        v = 0
      end where
      forall (i = 1:2) u(i) = v(i + 2)
      end
      real :: u(4) = [1, 2, 3, 4], v(4)
      call clip(u, v)
      print *, u, v
      end\n"""
    assert work.cc("clip", f"gfortran {work.write(name, text)} -o program").stderr == ""
    printed = list(map(float, work.run("./program").stdout.split()))
    records = diaggen.read_trace("trace.diag", all=True)
    stores = records[records["kind"] == "write"]
    assert stores[["array", "element", "value"]].tolist() == [
        *(("u", 2, 0.375), ("u", 3, 0.5), ("v", 2, 0.75), ("v", 3, 1), ("v", 0, 0), ("v", 1, 0)),
        *(("u", 0, 0.75), ("u", 1, 1)),
    ]
    assert printed == [0.75, 1, 0.375, 0.5, 0, 0, 0.75, 1]
    slopes = Replay(Flow.read("trace.diag")).derivatives(event_of(stores[-1]))
    assert slopes[event_of(stores[1])] == 2


def test_fortran_arrays_of_modules_and_of_the_heap_have_their_starts(work):
    text = """module m
          type field; real, allocatable :: u(:); end type
          real :: h(0:3, 2)
          real, allocatable :: g(:), never(:)
          type(field) :: f
        contains
          real(8) function top(n, c)
            real, allocatable :: own(:)
            complex :: c(2)
            integer :: n
            allocate(own(5), stat=k)
            h(2, 2) = 1; g(3) = 2; own(4) = 3; f%u(3) = 4
            if (n < 0) never(1) = 5
            top = real(n, 8) + aimag(c(2))
          end function
        end module
        use m
        allocate(g(4), f%u(3)); print *, top(1, [(1., 2.), (3., 4.)])
        end\n"""
    run = Run(work, "top", "gfortran", {"m.f90": text})
    assert run.records[run.records["array"] != None][["array", "element", "start"]].tolist() == [  # noqa: E711
        *(("h", 6, "known"), ("g", 2, "known"), ("own", 3, "known"), ("f%u", 0, "guessed")),
        *(("c", 2, "known"), ("c", 3, "known")),
    ]
    assert "f%u[~0] = 4.0" in work.cli("show", "--all", "trace.diag").stdout


def test_an_argument_is_not_taken_from_an_earlier_call(work):
    text = """subroutine use(x); real :: x, y; y = x; end
        subroutine caller(a, k); real :: a(2), s; integer :: k
          s = 5
          call use(s + 0)
          call use(a(abs(k)))
        end
        call caller([5., 5.], 1); end\n"""
    first, second = Run(work, "caller", "gfortran", {"c.f90": text}).where(
        code="x", kind="parameter"
    )
    assert first["source"] > 0 and second["source"] == -1
