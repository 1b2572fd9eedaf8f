! Cloud-in-cell deposition of charged particles on a periodic, cell-centred grid.
! The mean is removed afterwards, as a neutralising background.
module cloud_in_cell
  use iso_fortran_env, only: dp => real64
  implicit none
contains
  subroutine charge_density(np, nx, ny, lx, ly, xp, yp, qp, rho)
    integer, intent(in) :: np, nx, ny
    real(dp), intent(in) :: lx, ly, xp(np), yp(np), qp(np)
    real(dp), intent(out) :: rho(nx, ny)
    real(dp) :: dx, dy, sx, sy, fx, fy, q, background
    integer :: ip, i, j, il, ir, jl, jr

    dx = lx / nx
    dy = ly / ny
    rho = 0
    background = 0
    do ip = 1, np
      sx = xp(ip) / dx + 0.5_dp
      sy = yp(ip) / dy + 0.5_dp
      il = floor(sx)
      jl = floor(sy)
      fx = sx - il
      fy = sy - jl
      ir = modulo(il, nx) + 1
      jr = modulo(jl, ny) + 1
      if (il < 1) il = nx
      if (jl < 1) jl = ny
      q = qp(ip)
      rho(il, jl) = rho(il, jl) + q * (1 - fx) * (1 - fy)
      rho(ir, jl) = rho(ir, jl) + q * fx * (1 - fy)
      rho(il, jr) = rho(il, jr) + q * (1 - fx) * fy
      rho(ir, jr) = rho(ir, jr) + q * fx * fy
      background = background + q
    end do
    background = background / (lx * ly)
    do j = 1, ny
      do i = 1, nx
        rho(i, j) = rho(i, j) / (dx * dy) - background
      end do
    end do
  end subroutine
end module

program deposit
  use cloud_in_cell
  use harness
  implicit none
  integer, parameter :: np = 700, nx = 19, ny = 13
  real(dp), parameter :: lx = 2.5_dp, ly = 1.5_dp
  real(dp) :: xp(np), yp(np), qp(np), rho(nx, ny)
  integer :: i, j

  do i = 1, np
    xp(i) = lx * noise(1, i - 1) / 1.001_dp
    yp(i) = ly * noise(2, i - 1) / 1.001_dp
    qp(i) = 0.5_dp + noise(3, i - 1)
  end do
  call charge_density(np, nx, ny, lx, ly, xp, yp, qp, rho)
  do j = 1, ny
    do i = 1, nx
      call output('rho', (j - 1) * nx + i - 1, rho(i, j))
    end do
  end do
end program
