! Rotating shallow water in vector-invariant form on a doubly periodic C grid, stepped
! forward-backward. u(i, j) is on the west face of cell (i, j), and v(i, j) on its south face.
module shallow_water
  implicit none
  integer, parameter :: wp = kind(1.0d0)
  real(wp), parameter :: gravity = 9.81_wp, coriolis = 1.0e-4_wp
contains
  subroutine wrap_halo(m, n, a)
    integer, intent(in) :: m, n
    real(wp), intent(inout) :: a(0:m + 1, 0:n + 1)
    a(0, 1:n) = a(m, 1:n)
    a(m + 1, 1:n) = a(1, 1:n)
    a(:, 0) = a(:, n)
    a(:, n + 1) = a(:, 1)
  end subroutine

  subroutine integrate(m, n, nsteps, dt, dx, dy, bed, u, v, h, energy)
    integer, intent(in) :: m, n, nsteps, dx, dy
    real(wp), intent(in) :: dt, bed(0:m + 1, 0:n + 1)
    real(wp), dimension(0:m + 1, 0:n + 1), intent(inout) :: u, v, h
    real(wp), intent(out) :: energy
    real(wp), dimension(0:m + 1, 0:n + 1) :: cu, cv, pv, b
    real(wp) :: zeta, ke
    integer :: i, j, step
    do step = 1, nsteps
      call wrap_halo(m, n, u)
      call wrap_halo(m, n, v)
      call wrap_halo(m, n, h)
      do j = 1, n
        do i = 1, m
          cu(i, j) = 0.5_wp * (h(i - 1, j) + h(i, j)) * u(i, j)
          cv(i, j) = 0.5_wp * (h(i, j - 1) + h(i, j)) * v(i, j)
          zeta = (v(i, j) - v(i - 1, j)) / dx - (u(i, j) - u(i, j - 1)) / dy
          pv(i, j) = 4 * (coriolis + zeta) / (h(i - 1, j - 1) + h(i, j - 1) + h(i - 1, j) + h(i, j))
        end do
      end do
      call wrap_halo(m, n, cu)
      call wrap_halo(m, n, cv)
      call wrap_halo(m, n, pv)
      do j = 1, n
        do i = 1, m
          h(i, j) = h(i, j) - dt * ((cu(i + 1, j) - cu(i, j)) / dx + (cv(i, j + 1) - cv(i, j)) / dy)
          ke = (u(i, j)**2 + u(i + 1, j)**2 + v(i, j)**2 + v(i, j + 1)**2) / 4
          b(i, j) = gravity * (h(i, j) + bed(i, j)) + ke
        end do
      end do
      call wrap_halo(m, n, b)
      do j = 1, n
        do i = 1, m
          u(i, j) = u(i, j) - dt * (b(i, j) - b(i - 1, j)) / dx + dt * (pv(i, j) + pv(i, j + 1)) &
            * (cv(i - 1, j) + cv(i, j) + cv(i - 1, j + 1) + cv(i, j + 1)) / 8
          v(i, j) = v(i, j) - dt * (b(i, j) - b(i, j - 1)) / dy - dt * (pv(i, j) + pv(i + 1, j)) &
            * (cu(i, j - 1) + cu(i, j) + cu(i + 1, j - 1) + cu(i + 1, j)) / 8
        end do
      end do
    end do
    energy = sum(h(1:m, 1:n) * (u(1:m, 1:n)**2 + v(1:m, 1:n)**2)) / 2 * dx * dy
  end subroutine
end module

program main
  use harness
  use shallow_water
  implicit none
  integer, parameter :: m = 21, n = 13
  real(wp), dimension(0:m + 1, 0:n + 1) :: bed, u, v, h
  real(wp) :: energy
  integer :: i, j, cell
  do j = 1, n
    do i = 1, m
      cell = (j - 1) * m + i - 1
      bed(i, j) = 20 * noise(0, cell)
      h(i, j) = 500 - bed(i, j) + 4 * noise(1, cell)
      u(i, j) = 8 + 4 * noise(2, cell)
      v(i, j) = 4 * noise(3, cell) - 2
    end do
  end do
  call integrate(m, n, 3, 200.0_wp, 60000, 50000, bed, u, v, h, energy)
  do j = 1, n
    do i = 1, m
      call output('u', j * (m + 2) + i, u(i, j))
      call output('v', j * (m + 2) + i, v(i, j))
      call output('h', j * (m + 2) + i, h(i, j))
    end do
  end do
  call output('energy', 0, energy)
end program
