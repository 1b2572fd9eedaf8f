! Upwind transport of a layered tracer on an unstructured mesh, with a step set by the outflow.
! A positive volume flux goes from an edge's first cell to its second.
module edge_transport
  implicit none
  integer, parameter :: wp = kind(1.0d0)
contains
  subroutine transport(nlev, ncells, nedges, nsteps, cells, area, vflux, q, burden)
    integer, intent(in) :: nlev, ncells, nedges, nsteps, cells(2, nedges)
    real(wp), intent(in) :: area(ncells), vflux(nlev, nedges)
    real(wp), intent(inout) :: q(nlev, ncells)
    real(wp), intent(out) :: burden(ncells)
    real(wp) :: outflow(nlev, ncells), dq(nlev, ncells), rmax, dt, f
    integer :: n, je, jc, jk, up
    outflow = 0
    do je = 1, nedges
      do jk = 1, nlev
        up = cells(merge(1, 2, vflux(jk, je) >= 0), je)
        outflow(jk, up) = outflow(jk, up) + abs(vflux(jk, je))
      end do
    end do
    rmax = 0
    do jc = 1, ncells
      do jk = 1, nlev
        rmax = max(rmax, outflow(jk, jc) / area(jc))
      end do
    end do
    dt = 0.8_wp / rmax
    do n = 1, nsteps
      dq = 0
      do je = 1, nedges
        do jk = 1, nlev
          up = cells(merge(1, 2, vflux(jk, je) >= 0), je)
          f = vflux(jk, je) * q(jk, up)
          dq(jk, cells(1, je)) = dq(jk, cells(1, je)) - f
          dq(jk, cells(2, je)) = dq(jk, cells(2, je)) + f
        end do
      end do
      do jc = 1, ncells
        do jk = 1, nlev
          q(jk, jc) = q(jk, jc) + dt * dq(jk, jc) / area(jc)
        end do
      end do
    end do
    do jc = 1, ncells
      burden(jc) = area(jc) * sum(q(:, jc))
    end do
  end subroutine
end module

program main
  use harness
  use edge_transport
  implicit none
  integer, parameter :: nlev = 6, ncells = 45, nedges = 3 * ncells, hop(3) = [1, 7, 8]
  integer :: cells(2, nedges), c, e, k
  real(wp) :: area(ncells), vflux(nlev, nedges), q(nlev, ncells), burden(ncells)
  do e = 1, nedges
    c = (e - 1) / 3
    cells(:, e) = [c + 1, mod(c + hop(mod(e - 1, 3) + 1), ncells) + 1]
    vflux(:, e) = [(2 * noise(0, (e - 1) * nlev + k - 1) - 0.8_wp, k = 1, nlev)]
  end do
  do c = 1, ncells
    area(c) = 3 + noise(1, c - 1)
    q(:, c) = [(0.2_wp + noise(2, (c - 1) * nlev + k - 1), k = 1, nlev)]
  end do
  call transport(nlev, ncells, nedges, 4, cells, area, vflux, q, burden)
  do c = 1, ncells
    do k = 1, nlev
      call output('q', (c - 1) * nlev + k - 1, q(k, c))
    end do
    call output('burden', c - 1, burden(c))
  end do
end program
