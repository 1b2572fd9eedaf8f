! Pressure projection of a staggered flow in a vertical slice, by line Jacobi sweeps. The pressure
! is zero outside the slice. Afterwards w is integrated upwards, so that no divergence is left.
module projection
  implicit none
  integer, parameter :: wp = kind(1.0d0), nx = 19, nz = 12
contains
  subroutine project(nsweeps, dx, dz, u, w, p, change)
    integer, intent(in) :: nsweeps
    real(wp), intent(in) :: dx, dz
    real(wp), intent(inout) :: u(0:nx, nz), w(nx, 0:nz)
    real(wp), intent(out) :: p(0:nx + 1, nz), change(nsweeps)
    real(wp) :: div(nx, nz), old(0:nx + 1, nz), b(nz), r(nz), ax, az, m
    integer :: n, i, k
    ax = 1 / dx**2
    az = 1 / dz**2
    p = 0
    do k = 1, nz
      do i = 1, nx
        div(i, k) = (u(i, k) - u(i - 1, k)) / dx + (w(i, k) - w(i, k - 1)) / dz
      end do
    end do
    do n = 1, nsweeps
      old = p
      do i = 1, nx
        do k = 1, nz
          b(k) = 2 * (ax + az)
          r(k) = ax * (old(i - 1, k) + old(i + 1, k)) - div(i, k)
        end do
        do k = 2, nz
          m = az / b(k - 1)
          b(k) = b(k) - m * az
          r(k) = r(k) + m * r(k - 1)
        end do
        p(i, nz) = r(nz) / b(nz)
        do k = nz - 1, 1, -1
          p(i, k) = (r(k) + az * p(i, k + 1)) / b(k)
        end do
      end do
      change(n) = sqrt(sum((p - old)**2))
    end do
    do k = 1, nz
      do i = 0, nx
        u(i, k) = u(i, k) - (p(i + 1, k) - p(i, k)) / dx
      end do
      do i = 1, nx
        w(i, k) = w(i, k - 1) - dz * (u(i, k) - u(i - 1, k)) / dx
      end do
    end do
  end subroutine
end module

program main
  use harness
  use projection
  implicit none
  integer, parameter :: nsweeps = 8
  real(wp) :: u(0:nx, nz), w(nx, 0:nz), p(0:nx + 1, nz), change(nsweeps)
  integer :: i, k
  w(:, 0) = 0
  do k = 1, nz
    u(:, k) = [(0.4_wp * k + 2 * noise(0, (k - 1) * (nx + 1) + i), i = 0, nx)]
    w(:, k) = [(noise(1, k * nx + i - 1) - 0.5_wp, i = 1, nx)]
  end do
  call project(nsweeps, 120.0_wp, 45.0_wp, u, w, p, change)
  do k = 1, nz
    do i = 0, nx
      call output('u', (k - 1) * (nx + 1) + i, u(i, k))
    end do
    do i = 1, nx
      call output('w', k * nx + i - 1, w(i, k))
      call output('p', (k - 1) * (nx + 2) + i, p(i, k))
    end do
  end do
  do k = 1, nsweeps
    call output('change', k - 1, change(k))
  end do
end program
