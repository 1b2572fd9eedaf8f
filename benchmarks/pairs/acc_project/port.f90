! Pressure projection in a vertical slice with OpenACC: a thread solves each vertical line.
module projection
  implicit none
  integer, parameter :: wp = kind(1.0d0), nx = 19, nz = 12
contains
  ! Solves diag x(k) - off (x(k-1) + x(k+1)) = rhs(k). x holds rhs on entry.
  subroutine solve_line(diag, off, x, gain)
    !$acc routine seq
    real(wp), intent(in) :: diag, off
    real(wp), intent(inout) :: x(nz)
    real(wp), intent(out) :: gain(nz)
    real(wp) :: pivot
    integer :: l
    gain(1) = off / diag
    x(1) = x(1) / diag
    do l = 2, nz
      pivot = diag - off * gain(l - 1)
      gain(l) = off / pivot
      x(l) = (x(l) + off * x(l - 1)) / pivot
    end do
    do l = nz - 1, 1, -1
      x(l) = x(l) + gain(l) * x(l + 1)
    end do
  end subroutine

  subroutine project_acc(nsweeps, dx, dz, u, w, p, change)
    integer, intent(in) :: nsweeps
    real(wp), intent(in) :: dx, dz
    real(wp), intent(inout) :: u(0:nx, nz), w(nx, 0:nz)
    real(wp), intent(out) :: p(0:nx + 1, nz), change(nsweeps)
    real(wp) :: div(nx, nz), pnew(nx, nz), line(nz), work(nz), cx, cz, squares
    integer :: sweep, i, k
    cx = 1 / (dx * dx)
    cz = 1 / (dz * dz)
    p = 0
    !$acc data copy(u, w, p) create(div, pnew)
    !$acc parallel loop collapse(2)
    do k = 1, nz
      do i = 1, nx
        div(i, k) = (u(i, k) - u(i - 1, k)) / dx + (w(i, k) - w(i, k - 1)) / dz
      end do
    end do

    do sweep = 1, nsweeps
      !$acc parallel loop gang vector private(line, work)
      do i = 1, nx
        !$acc loop seq
        do k = 1, nz
          line(k) = cx * (p(i - 1, k) + p(i + 1, k)) - div(i, k)
        end do
        call solve_line(2 * (cx + cz), cz, line, work)
        !$acc loop seq
        do k = 1, nz
          pnew(i, k) = line(k)
        end do
      end do
      squares = 0
      !$acc parallel loop gang vector collapse(2) reduction(+:squares)
      do k = 1, nz
        do i = 1, nx
          squares = squares + (pnew(i, k) - p(i, k))**2
          p(i, k) = pnew(i, k)
        end do
      end do
      change(sweep) = sqrt(squares)
    end do

    !$acc kernels copyin(dx, dz)
    !$acc loop independent collapse(2)
    do k = 1, nz
      do i = 0, nx
        u(i, k) = u(i, k) - (p(i + 1, k) - p(i, k)) / dx
      end do
    end do
    !$acc loop seq
    do k = 1, nz
      !$acc loop independent
      do i = 1, nx
        w(i, k) = w(i, k - 1) - dz * (u(i, k) - u(i - 1, k)) / dx
      end do
    end do
    !$acc end kernels
    !$acc end data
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
  call project_acc(nsweeps, 120.0_wp, 45.0_wp, u, w, p, change)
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
