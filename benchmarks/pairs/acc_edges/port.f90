! Upwind transport on an unstructured mesh with OpenACC. Edges scatter to their cells.
module edge_transport
  implicit none
  integer, parameter :: wp = kind(1.0d0)
contains
  subroutine stable_step(nlev, ncells, nedges, cells, area, vflux, dt)
    integer, intent(in) :: nlev, ncells, nedges, cells(2, nedges)
    real(wp), intent(in) :: area(ncells), vflux(nlev, nedges)
    real(wp), intent(out) :: dt
    real(wp) :: drain(nlev, ncells), fastest
    integer :: e, c, k, donor
    drain = 0
    fastest = 0
    !$acc data copyin(drain) present(cells, area, vflux)
    !$acc parallel loop gang vector collapse(2) private(donor)
    do e = 1, nedges
      do k = 1, nlev
        donor = cells(1, e)
        if (vflux(k, e) < 0) donor = cells(2, e)
        !$acc atomic update
        drain(k, donor) = drain(k, donor) + abs(vflux(k, e))
      end do
    end do
    !$acc parallel loop gang vector collapse(2) reduction(max:fastest)
    do c = 1, ncells
      do k = 1, nlev
        fastest = max(fastest, drain(k, c) / area(c))
      end do
    end do
    !$acc end data
    dt = 0.8_wp / fastest
  end subroutine

  subroutine transport_acc(nlev, ncells, nedges, nsteps, cells, area, vflux, q, burden)
    integer, intent(in) :: nlev, ncells, nedges, nsteps, cells(2, nedges)
    real(wp), intent(in) :: area(ncells), vflux(nlev, nedges)
    real(wp), intent(inout) :: q(nlev, ncells)
    real(wp), intent(out) :: burden(ncells)
    real(wp) :: tend(nlev, ncells), dt, carried, column
    integer :: step, e, c, k, left, right
    tend = 0
    !$acc data copyin(cells, area, vflux, tend) copy(q) copyout(burden)
    call stable_step(nlev, ncells, nedges, cells, area, vflux, dt)
    do step = 1, nsteps
      !$acc parallel loop gang private(left, right)
      do e = 1, nedges
        left = cells(1, e)
        right = cells(2, e)
        !$acc loop vector private(carried)
        do k = 1, nlev
          carried = max(vflux(k, e), 0.0_wp) * q(k, left) + min(vflux(k, e), 0.0_wp) * q(k, right)
          !$acc atomic update
          tend(k, left) = tend(k, left) - carried
          !$acc atomic update
          tend(k, right) = tend(k, right) + carried
        end do
      end do
      !$acc parallel loop gang vector collapse(2)
      do c = 1, ncells
        do k = 1, nlev
          q(k, c) = q(k, c) + dt * tend(k, c) / area(c)
          tend(k, c) = 0
        end do
      end do
    end do
    !$acc parallel loop gang private(column)
    do c = 1, ncells
      column = 0
      !$acc loop vector reduction(+:column)
      do k = 1, nlev
        column = column + q(k, c)
      end do
      burden(c) = area(c) * column
    end do
    !$acc end data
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
  call transport_acc(nlev, ncells, nedges, 4, cells, area, vflux, q, burden)
  do c = 1, ncells
    do k = 1, nlev
      call output('q', (c - 1) * nlev + k - 1, q(k, c))
    end do
    call output('burden', c - 1, burden(c))
  end do
end program
