! Advection and diffusion of a tracer in 3D: first-order upwind in the horizontal, third-order
! in the vertical. The halo holds fixed boundary values, one deep at the sides and two in z.
module transport
  implicit none
contains
  subroutine advect(nx, ny, nz, nsteps, dt, dx, dz, kappa, u, v, w, q)
    integer, intent(in) :: nx, ny, nz, nsteps
    real, intent(in) :: dt, dx, dz, kappa, u(nz), v(nz), w(nx, ny, 0:nz)
    real, intent(inout) :: q(0:nx + 1, 0:ny + 1, -1:nz + 2)
    real :: fz(nx, ny, 0:nz), tend(nx, ny, nz), dqdx, dqdy, lap
    integer :: i, j, k, step
    do step = 1, nsteps
      do k = 0, nz
        do j = 1, ny
          do i = 1, nx
            if (w(i, j, k) >= 0) then
              fz(i, j, k) = w(i, j, k) * (2 * q(i, j, k + 1) + 5 * q(i, j, k) - q(i, j, k - 1)) / 6
            else
              fz(i, j, k) = w(i, j, k) * (2 * q(i, j, k) + 5 * q(i, j, k + 1) - q(i, j, k + 2)) / 6
            end if
          end do
        end do
      end do
      do k = 1, nz
        do j = 1, ny
          do i = 1, nx
            if (u(k) >= 0) then
              dqdx = (q(i, j, k) - q(i - 1, j, k)) / dx
            else
              dqdx = (q(i + 1, j, k) - q(i, j, k)) / dx
            end if
            if (v(k) >= 0) then
              dqdy = (q(i, j, k) - q(i, j - 1, k)) / dx
            else
              dqdy = (q(i, j + 1, k) - q(i, j, k)) / dx
            end if
            lap = (q(i - 1, j, k) + q(i + 1, j, k) + q(i, j - 1, k) + q(i, j + 1, k) &
              - 4 * q(i, j, k)) / dx**2 + (q(i, j, k - 1) - 2 * q(i, j, k) + q(i, j, k + 1)) / dz**2
            tend(i, j, k) = kappa * lap - u(k) * dqdx - v(k) * dqdy &
              - (fz(i, j, k) - fz(i, j, k - 1)) / dz
          end do
        end do
      end do
      q(1:nx, 1:ny, 1:nz) = q(1:nx, 1:ny, 1:nz) + dt * tend
    end do
  end subroutine
end module

program main
  use harness
  use transport
  implicit none
  integer, parameter :: nx = 19, ny = 10, nz = 9
  real :: u(nz), v(nz), w(nx * ny * (nz + 1)), q((nx + 2) * (ny + 2) * (nz + 4))
  integer :: m
  u = [(real(16 * noise(0, m) - 8), m = 0, nz - 1)]
  v = [(real(16 * noise(1, m) - 8), m = 0, nz - 1)]
  w = [(real(4 * noise(2, m) - 2), m = 0, size(w) - 1)]
  q = [(real(1 + noise(3, m)), m = 0, size(q) - 1)]
  call advect(nx, ny, nz, 2, 3.0, 100.0, 40.0, 15.0, u, v, w, q)
  do m = 1, size(q)
    call output('q', m - 1, dble(q(m)))
  end do
end program
